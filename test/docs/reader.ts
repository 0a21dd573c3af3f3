// Does with each block what a reader would. The manual's conventions:
//
// - In `sh`, every command must succeed, unless its comment ends in "exits 3" or "until Ctrl-C".
// - In `console`, the lines without `$` are the exact stdout. In `ts`, the comments that start with `→` are.
// - `4f2a` is the latest run, and `9c1e` the latest proposal.
// - YAML with `steps` is a workflow's frontmatter.
import { transformSync } from "esbuild";
import { load } from "js-yaml";
import { expect } from "vitest";
import { type Running, until } from "../support/pawl.ts";
import type { Block } from "./manual.ts";
import type { Project } from "./project.ts";

const PRELUDE = `set -e; latest() { pawl "$@" --json | grep -o '"id":"[^"]*' | head -n 1 | cut -d '"' -f 4; }`;
const SERVES = /^(.*?) +#.*until Ctrl-C\n/gm;

export class Reader {
  /** All that the page's commands have printed on stdout. */
  printed = "";
  readonly #project: Project;
  readonly #servers: Running[] = [];

  constructor(project: Project) {
    this.#project = project;
  }

  async follow({ language, text: sample, file }: Block) {
    const text = this.#project.confine(sample);
    if (file) return this.#save(file, text);
    if (language === "sh") return this.#script(text);
    if (language === "console") return this.#session(text);
    if (language === "ts") return this.#program(text);
    if (language === "yaml" && /^steps:/m.test(text)) return this.#frontmatter(text);
    throw new Error("This block cannot be run. Name its file, or list it in exceptions.ts with the reason.");
  }

  /** Presses Ctrl-C on what still serves. */
  async finish() {
    for (const server of this.#servers) expect((await server.kill("SIGINT")).code, server.stderr).toBe(0);
  }

  async #run(script: string) {
    const { code, stdout, stderr } = await this.#project.box.sh(`${PRELUDE}\n${script}`);
    expect(code, `${script}\n${stdout}\n${stderr}`).toBe(0);
    this.printed += stdout;
    return stdout;
  }

  async #save(file: string, text: string) {
    const { box } = this.#project;
    box.write({ [file]: text });
    if (/\.(md|yml)$/.test(file))
      expect((await box.json("check", file)).files).toMatchObject([{ errors: [], warnings: [] }]);
  }

  async #script(text: string) {
    for (const [, command] of text.matchAll(SERVES)) {
      const server = this.#project.box.spawn(["sh", "-c", `exec ${command}`]);
      this.#servers.push(server);
      await until(() => server.stderr);
    }
    await this.#run(
      text
        .replace(SERVES, "")
        .replace(/^(.*?) +#.*exits (\d)$/gm, "code=0; $1 || code=$$?; test $$code = $2")
        .replaceAll("4f2a", "$(latest list)")
        .replaceAll("9c1e", "$(latest proposal list --all)"),
    );
  }

  async #session(text: string) {
    const commands = Array.from(text.matchAll(/^\$ (.*)\n/gm), ([, command]) => command);
    expect(await this.#run(commands.join("\n"))).toBe(text.replace(/^\$ .*\n/gm, ""));
  }

  async #program(text: string) {
    this.#project.box.write({ "../sample.mjs": transformSync(text, { loader: "ts" }).code });
    const shown = Array.from(text.matchAll(/\/\/ → (.*\n)/g), ([, line]) => line);
    expect(await this.#run("node ../sample.mjs")).toBe(shown.join(""));
  }

  async #frontmatter(text: string) {
    const idsIn = ({ steps = [] }: any): string[] => steps.flatMap((step: any) => (step.steps ? idsIn(step) : step.id));
    const sections = idsIn(load(text)).map((id) => `\n## ${id}\n\nDo the step ${id}.\n`);
    this.#project.box.write({ "../sample.md": `---\n${text}---\n${sections.join("")}` });
    await this.#run("pawl run ../sample.md");
  }
}

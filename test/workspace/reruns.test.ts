// The one rule of `rerun`, on random workflows: it gives the output and the bytes of a fresh run, and repeats nothing that
// it may reuse. `npm run reruns` plays many seeds.
import * as fs from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { createApp, questionsIn, type RunView } from "../../src/runs/index.ts";
import { FolderWorkspace } from "../../src/workspace/folder-workspace.ts";
import { Random } from "../simulation/random.ts";
import { built, type Sandbox, sandbox, until } from "../support/pawl.ts";
import { filesOf } from "./disk.ts";
import {
  actionsOf,
  Generator,
  type RandomWorkflow,
  reusableActionsOf,
  sourcesOf,
  stepIdsOf,
} from "./random-workflow.ts";

const FROM = Number(process.env.RERUNS_FROM ?? 1);
const SEEDS = Number(process.env.RERUNS_SEEDS ?? 10);
const SEEDS_A_TEST = 10;
const GENERATIONS = 3;

const STOPS = {
  fail: "exit 1",
  kill: 'kill -9 "$(cat "$CONTROL/pid")"',
  interrupt: 'kill -INT "$(cat "$CONTROL/pid")"; sleep 600',
};

/** A repository, and Pawl in this process to work in it. */
class Project {
  readonly cwd: string;
  readonly control: string;
  readonly #box: Sandbox;
  readonly #app: ReturnType<typeof createApp>;

  constructor(box: Sandbox, name: string) {
    [this.#box, this.cwd, this.control] = [box, join(box.root, name), join(box.root, `${name}-control`)];
    this.#app = createApp({
      cwd: this.cwd,
      env: { ...box.env, CONTROL: this.control },
      supervisor: built("supervisor"),
    });
    onTestFinished(() => this.#app.close());
  }

  reset() {
    fs.rmSync(this.cwd, { recursive: true, force: true });
    fs.cpSync(this.#box.cwd, this.cwd, { recursive: true });
  }

  /** Writes the workflow, and forgets what has been executed. */
  prepare(plan: RandomWorkflow) {
    for (const [name, text] of Object.entries(sourcesOf(plan))) fs.writeFileSync(join(this.cwd, name), text);
    fs.rmSync(this.control, { recursive: true, force: true });
    fs.mkdirSync(this.control);
    fs.writeFileSync(join(this.control, "log"), "");
  }

  get executed() {
    return fs
      .readFileSync(join(this.control, "log"), "utf8")
      .split("\n")
      .filter(Boolean)
      .map((line) => line.trim());
  }

  get files() {
    return filesOf(this.cwd, (name) => name.endsWith(".md") && name !== "w.md");
  }

  async artifacts(id: string) {
    return filesOf((await this.#app.artifacts(id)).path, () => false);
  }

  /** Starts a run, or a rerun of an earlier one. */
  async start(earlier?: string) {
    if (earlier === undefined) return this.#app.start(await this.#app.load("w.md", {}), { flags: [] });
    // A unit outlives a kill for a moment.
    const isGoing = (error: any) => (error.code === "RUN_HELD" ? undefined : Promise.reject(error));
    return (await until(() => this.#app.planRerun(earlier, {}).catch(isGoing))).start();
  }

  /** Answers each question with its own text. */
  async drive(id: string, { inProcess = true } = {}): Promise<RunView> {
    const script = 'echo $$ > "$CONTROL/pid"; exec pawl drive "$0"';
    if (inProcess) await this.#app.drive(id, { attended: false });
    else await this.#box.spawn(["sh", "-c", script, id], { cwd: this.cwd, env: { CONTROL: this.control } }).done;
    const run = await this.#app.view(id, { outputs: true });
    const [open] = run.status === "waiting" ? questionsIn(run) : [];
    if (!open) return run;
    await this.#app.reply(id, open.name, open.question);
    return this.drive(id, { inProcess });
  }
}

async function projects() {
  const box = sandbox({ f0: "zero\n", f1: "one\n", "d/f3": "three\n" });
  await box.sh("git init -q --template= -b main; git add -A; git commit -qm first; echo dirty >> f1; echo new > f2");
  return { rerun: new Project(box, "rerun"), fresh: new Project(box, "fresh") };
}

/** The segments that a run got past, each as the text of all the workflow up to it. */
function passedBy({ segments }: RandomWorkflow, run: any): string[] {
  const isPassed = (id: string) =>
    ["completed", "skipped"].includes(run.steps.find((step: any) => step.id === id).status);
  const first = segments.findIndex((segment) => !stepIdsOf(segment).every(isPassed));
  const count = first < 0 ? segments.length : first;
  return segments.slice(0, count).map((_segment, at) => JSON.stringify(segments.slice(0, at + 1)));
}

async function play(seed: number, { rerun, fresh }: Awaited<ReturnType<typeof projects>>) {
  const random = new Random(seed);
  const generator = new Generator(random);
  const versions = [generator.workflow()];
  const passed = new Set<string>();
  let [id, spared]: [string | undefined, string[]] = [undefined, []];
  rerun.reset();
  for (let generation = 0; generation <= GENERATIONS; generation++) {
    const plan = versions[generation];
    const about = `Seed ${seed}, generation ${generation}`;
    const stop =
      generation < GENERATIONS && random.chance(0.4)
        ? random.pick(["fail", "fail", "fail", "kill", "interrupt"])
        : undefined;
    rerun.prepare(plan);
    if (stop) fs.writeFileSync(join(rerun.control, random.pick(plan.segments.flatMap(actionsOf)).id), STOPS[stop]);
    id = await rerun.start(id);
    const run = await rerun.drive(id, { inProcess: stop === undefined || stop === "fail" });

    const reusable = plan.segments.filter((_segment, at) => passed.has(JSON.stringify(plan.segments.slice(0, at + 1))));
    const forbidden = [...reusable.flatMap(reusableActionsOf).map((action) => action.id), ...spared];
    const repeated = rerun.executed.filter((line) => forbidden.some((each) => `${line} `.startsWith(`${each} `)));
    expect(repeated, `${about}: executed again`).toEqual([]);
    if (!stop) expect(run.error, about).toBe(null);
    if (run.status === "completed" && generation > 0) {
      fresh.reset();
      fresh.prepare(plan);
      const expected = await fresh.drive(await fresh.start());
      expect({ output: run.output, files: rerun.files, artifacts: await rerun.artifacts(id) }, about).toEqual({
        output: expected.output,
        files: fresh.files,
        artifacts: await fresh.artifacts(expected.id),
      });
    }

    const own = passedBy(plan, run);
    const edit = generator.edit(plan);
    const next = random.pick(["edit", "edit", "edit", "edit", "same", "revert"]);
    // A rerun takes the newest work that fits, so once an edit is taken back, older work may no longer follow from that.
    if (next === "revert") passed.clear();
    for (const each of own) passed.add(each);
    versions.push(next === "edit" ? edit.after : next === "same" ? plan : random.pick(versions));
    spared = next === "edit" && edit.at < own.length ? edit.spared : [];
  }
}

const batches = Array.from({ length: Math.ceil(SEEDS / SEEDS_A_TEST) }, (_none, index) => {
  const first = FROM + index * SEEDS_A_TEST;
  return [first, Math.min(first + SEEDS_A_TEST, FROM + SEEDS) - 1];
});

test.each(batches)(
  "reruns of the seeds %i to %i equal fresh runs, and repeat nothing that they may reuse",
  async (first, last) => {
    const both = await projects();
    for (let seed = first; seed <= last; seed++) await play(seed, both);
  },
  600_000,
);

test("the same seeds notice when files are not put back", async () => {
  const restore = vi.spyOn(FolderWorkspace.prototype as any, "restore").mockResolvedValue(undefined);
  onTestFinished(() => restore.mockRestore());
  const both = await projects();
  const playAll = async () => {
    for (let seed = 1; seed <= 5; seed++) await play(seed, both);
  };
  await expect(playAll()).rejects.toThrow(/Seed \d+, generation [1-9]: expected .* to deeply equal \{/);
});

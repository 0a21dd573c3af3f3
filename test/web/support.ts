import { once } from "node:events";
import { request } from "node:http";
import { text } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import { WebSocket } from "ws";
import { type Sandbox, until } from "../support/pawl.ts";

/** Starts `pawl ui`, and gives its link with ways to ask it. */
export async function startUi(box: Sandbox, ...args: string[]) {
  const process = box.start("ui", "--json", ...(args.includes("--port") ? [] : ["--port", "0"]), ...args);
  await until(() => process.stdout.endsWith("\n") || process.child.exitCode !== null);
  const url = new URL(JSON.parse(process.stdout).url);
  const token = url.searchParams.get("token") as string;
  const authorization = `Bearer ${token}`;

  /** Not `fetch`, which will not send a Host of the test's choosing. */
  const send = (method: string, path: string, headers: Record<string, string> = {}, body?: string) =>
    new Promise<{ status?: number; headers: Record<string, unknown>; body: string }>((resolve, reject) => {
      request(new URL(path, url), { method, headers, agent: false }, async (response) =>
        resolve({ status: response.statusCode, headers: response.headers, body: await text(response) }),
      )
        .on("error", reject)
        .end(body);
    });

  async function call(name: string, input: object = {}): Promise<any> {
    const { result, error } = JSON.parse(
      (await send("POST", `/api/${name}`, { authorization }, JSON.stringify(input))).body,
    );
    if (error) throw Object.assign(new Error(error.message), error);
    return result;
  }

  /** A list that fills with the messages of a stream. */
  async function listen(name: string, input: object, given = { token, origin: url.origin }) {
    const messages: any[] = [];
    const socket = new WebSocket(`ws://${url.host}/api/${name}`, { origin: given.origin });
    onTestFinished(() => socket.terminate());
    socket.on("message", (data) => messages.push(JSON.parse(String(data)).result ?? JSON.parse(String(data))));
    await once(socket, "open");
    socket.send(JSON.stringify({ token: given.token, input }));
    return messages;
  }

  /** The whole of a run, as a page that opens it is told. */
  async function frame(run: string) {
    const frames = await listen("live", { runs: [{ run }] });
    return until(() => frames[0]);
  }

  return { process, url, token, authorization, send, call, listen, frame };
}

export const reaches = (box: Sandbox, id: string, status: string) =>
  until(async () => (await box.json("status", id)).status === status, 90_000);

/** A program that runs a workflow in code, on the database that the command line uses. */
export const program = (body: string, start = "await pawl.run(job, null)") => `
import { mkdirSync } from "node:fs";
import { defineWorkflow, open } from "pawl";
mkdirSync(process.env.PAWL_HOME, { recursive: true });
const pawl = await open({ database: process.env.PAWL_DATABASE_URL ?? process.env.PAWL_HOME + "/pawl.db" });
export const job = defineWorkflow({ name: "job" }, async ({ step }) => { ${body} });
${start};
await pawl.close();
`;

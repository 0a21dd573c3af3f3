// A run in each state in which an operator can find one. All have the steps first, middle, a wait for a signal, and last.
import { project } from "../flow/project.ts";
import { initGit } from "../people/support.ts";
import { inProcess } from "../support/in-process.ts";
import { type Running, until } from "../support/pawl.ts";

export interface State {
  status: string;
  middle?: object;
  /** The commands that can change such a run, beside those that can change any. */
  movers?: string[];
  flags?: string[];
  budget?: object;
  /** What befalls the engine while the middle step is held. With this, the engine is a process of its own. */
  engine?: (running: Running) => unknown;
  /** Commands that follow the first. */
  after?: string[];
}

/** Leaves a line when it has done its work. */
const work = (script = "true") => `${script}; echo "$PAWL_RUN_ID $PAWL_STEP_ID" >> "$HOME/done"; echo $PAWL_STEP_ID`;

const HELD = { run: work('touch "$HOME/held"; until [ -e "$HOME/go" ]; do sleep 0.02; done') };
const ASKS = { run: work(), gate: { human: true } };
const IN_THE_WAY = 'echo work > file; [ -e "$HOME/mended" ] || echo mine > "$PAWL_ROOT/file"';

export const STATES: Record<string, State> = {
  queued: { status: "pending", flags: ["--queue", "default", "--detach"] },
  running: { status: "running", middle: HELD, engine: () => {} },
  killed: { status: "interrupted", middle: HELD, engine: (running) => running.kill("SIGKILL") },
  interrupted: { status: "interrupted", middle: HELD, engine: (running) => running.kill("SIGINT") },
  "waiting for a signal": { status: "waiting" },
  "waiting for a person": { status: "waiting", middle: ASKS, movers: ["approve", "reject"] },
  "waiting for its driver": { status: "waiting", middle: { engine: "driver" }, movers: ["report"] },
  blocked: {
    status: "blocked",
    middle: { run: work(IN_THE_WAY), isolation: "worktree", land: true },
    movers: ["land"],
  },
  failed: { status: "failed", middle: { run: work('test -e "$HOME/mended"') } },
  "over budget": { status: "failed", budget: { max_units: 1 } },
  canceled: { status: "canceled", middle: ASKS, after: ["cancel"], movers: ["approve", "reject"] },
  completed: { status: "completed", after: ["signal go"] },
};

export async function runIn({ middle = { run: work() }, flags = [], budget, engine, after = [] }: State) {
  const steps = [
    { id: "first", run: work() },
    { id: "middle", ...middle },
    { id: "pause", wait: { signal: "go" } },
    { id: "last", run: work() },
  ];
  const box = project({ budget, steps }, {}, "## middle\n\nDo it.\n");
  if ("isolation" in middle) await initGit(box);
  const pawl = inProcess(box);
  const running = engine && box.start("run", "w.md");
  if (running) await until(() => box.exists("../home/held")).then(() => engine(running));
  else await pawl("run", "w.md", ...flags).done;
  const { id } = (await pawl("status", "--json").done).json;
  for (const [verb, ...rest] of after.map((command) => command.split(" "))) await pawl(verb, id, ...rest).done;
  await box.sh('touch "$HOME/mended"; rm -f file');
  return { box, pawl, id: id as string, engine: running, isQueued: flags.includes("--queue") };
}

// How long a run takes, against the least that its agents' times allow. Each case yields [title, ms, least].
import { completed, range } from "../checks.mjs";
import { answerTo, task } from "./model.mjs";

const WIDTH = 8;

/** [id, ms, needs]. The slowest steps of its levels lie on different paths. */
const GRAPH = [
  ["plan", 800, []],
  ["api", 3000, ["plan"]],
  ["schema", 400, ["plan"]],
  ["docs", 1200, ["plan"]],
  ["store", 2800, ["schema"]],
  ["client", 600, ["api"]],
  ["guide", 500, ["docs"]],
  ["migrate", 700, ["store"]],
  ["screens", 2900, ["client"]],
  ["samples", 3100, ["guide"]],
  ["tests", 2700, ["migrate", "client"]],
  ["release", 1000, ["screens", "samples", "tests"]],
];

/** Most are short and a few are long, in an order that looks random and is always the same. */
const TIMES = range(72).map((index) => Math.round(200 * 15 ** ((((index * 29) % 72) / 71) ** 1.5)));

function criticalPath() {
  const ends = {};
  for (const [id, ms, needs] of GRAPH) ends[id] = ms + Math.max(0, ...needs.map((each) => ends[each]));
  return Math.max(...Object.values(ends));
}

/** Each item starts, in order, at the moment that a seat is free. */
function slidingWindow() {
  const slots = Array(WIDTH).fill(0);
  for (const ms of TIMES) slots[slots.indexOf(Math.min(...slots))] += ms;
  return Math.max(...slots);
}

export async function* waiting(project) {
  const time = async (steps, body, units, last) => {
    const outputs = { last: { from: `steps.${steps.at(-1).id}.output` } };
    const file = project.workflow("timed.md", { steps, outputs }, body);
    return (await project.pawl(["run", file], completed(project, units, { last })).run({ memory: false })).ms;
  };
  const steps = GRAPH.map(([id, , needs]) => ({ id, needs }));
  const body = GRAPH.map(([id, ms]) => `## ${id}\n\n${task(id, ms)}\n`).join("\n");
  yield ["A graph of 12 steps", await time(steps, body, GRAPH.length, "did release"), criticalPath()];

  const over = TIMES.map((ms, index) => task(index, ms));
  const map = (step, text = "## each\n\nDo the task.\n") =>
    time([{ id: "each", ...step, map: { over, concurrency: WIDTH, ...step.map } }], text, 72, over.map(answerTo));
  yield ["A map of 72 items of 0.2 to 3 s, 8 wide", await map({}), slidingWindow()];

  project.workflow(
    "child.md",
    { params: { task: { type: "string" } }, steps: [{ id: "do" }] },
    "## do\n\nDo the task.\n",
  );
  const child = { uses: "./child.md", with: { task: { from: "item" } } };
  yield ["The same, each a child workflow", await map(child, ""), slidingWindow()];

  const worker = await project.worker(WIDTH);
  yield ["The same, through `map.queue` and a worker", await map({ map: { queue: "default" } }), slidingWindow()];
  await worker.stop();
}

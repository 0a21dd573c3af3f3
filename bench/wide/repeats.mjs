// How many units are executed when something goes wrong, as the model counts them. Each case yields [title, units, least].
import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { range } from "../checks.mjs";
import { answerTo, task } from "./model.mjs";

const WIDTH = 8;
const ITEMS = range(40).map((index) => task(index, (index * 37) % 100));
const ENDED_BEFORE_KILL = 12;

/** A process that asks the model, as an agent's CLI does. */
const agent = (endpoint) => `
  const body = JSON.stringify({ messages: [process.env.PAWL_ITEM] });
  fetch("${endpoint}", { method: "POST", body })
    .then((response) => response.json())
    .then(({ choices }) => console.log(choices[0].message.content));`;

export async function* repeats(project, model, endpoint) {
  const write = ({ over = ITEMS, each = {}, rubric = "", last = "last" } = {}) =>
    project.workflow(
      "counted.md",
      {
        steps: [{ id: "first" }, { id: "each", map: { over, concurrency: WIDTH }, ...each }, { id: "last" }],
        outputs: { each: { from: "steps.each.output" }, last: { from: "steps.last.output" } },
      },
      `## first\n\n${task("first")}\n\n## last\n\n${task(last)}\n\n${each.run ? "" : `## each\n\nDo the task.\n${rubric}`}`,
    );
  const finish = async (args, { over = ITEMS, last = "last" } = {}) => {
    const output = { each: over.map(answerTo), last: `did ${last}` };
    await project.cli(args, (stdout) => assert.deepEqual(JSON.parse(stdout), output));
    return model.calls.splice(0).length;
  };
  const all = ITEMS.length + 2;

  /** The kill comes when every seat has an item that the model has not answered. */
  async function crash(each) {
    const run = project.start(["run", write({ each })]);
    const moments = new EventEmitter();
    const killed = once(moments, "full").then(() => run.stop("SIGKILL"));
    model.hold = () => {
      const held = model.calls.length - 1 - ENDED_BEFORE_KILL;
      if (held === WIDTH) moments.emit("full");
      return held > 0 && killed;
    };
    await killed;
    return finish(["resume"]);
  }

  model.calls = [];
  yield [
    "SIGKILL with 8 agent processes at work, and `resume`",
    await crash({ run: [process.execPath, "-e", agent(endpoint)] }),
    all,
  ];
  yield ["SIGKILL with 8 model calls in flight, and `resume`", await crash({}), all];

  const gated = {
    each: { gate: { each: true, max_loops: 2, engine: "judge" } },
    rubric: "\n### gate\n\nIt is done.\n",
  };
  model.rejects.add("7");
  yield ["A judge rejects one item", await finish(["run", write(gated)]), all + 1];
  assert.equal(model.rejects.size, 0);

  const rerun = (edit) => write({ ...gated, ...edit }) && finish(["rerun"], edit);
  yield ["`rerun`, with no edit", await rerun({}), 0];
  yield ["`rerun`, after an edit to the last step", await rerun({ last: "edited" }), 1];
  const over = ITEMS.with(20, task("other"));
  yield ["`rerun`, after an edit to one item", await rerun({ last: "edited", over }), 2];
}

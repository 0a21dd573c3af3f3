// Usage: node bench/wide/felt.mjs, after a build.
import { markdown } from "../table.mjs";
import { Model } from "./model.mjs";
import { Project } from "./project.mjs";
import { repeats } from "./repeats.mjs";
import { duration } from "./report.mjs";
import { waiting } from "./waiting.mjs";

const MOST_OVER = 0.05;

async function table(head, cases, cells) {
  const body = [];
  for await (const [title, got, least] of cases) {
    console.error(`felt: ${title}`);
    body.push([title, ...cells(got, least)]);
  }
  console.log(`${markdown(head, body)}\n`);
}

const verdict = (isMet) => (isMet ? "met" : "**missed**");
const [project, model] = [new Project(), new Model()];
try {
  const endpoint = await model.listen();
  const engine = (name) => ({ kind: "llm", endpoint, model: name });
  project.write("pawl.yaml", {
    engines: { agent: engine("agent"), judge: engine("judge") },
    defaults: { engine: "agent" },
  });
  await table(["Work", "Time", "Least possible", "Over it", "Target, at most"], waiting(project), (ms, least) => [
    duration(ms),
    duration(least),
    `${((ms / least - 1) * 100).toFixed(1)}%`,
    `${MOST_OVER * 100}% ${verdict(ms / least - 1 <= MOST_OVER)}`,
  ]);
  const head = ["A step, a map of 40, and a step", "Units executed", "Least possible", "Target"];
  await table(head, repeats(project, model, endpoint), (units, least) => [
    `${units}`,
    `${least}`,
    verdict(units === least),
  ]);
} finally {
  await project.close();
  project.remove();
}

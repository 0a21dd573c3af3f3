import { completed, range } from "../../checks.mjs";

export const noun = "items of a graph";
export const sizes = { SQLite: 5000 };

const WIDTH = 8;

export default async function* graph(project, size) {
  const idOf = (index) => `item-${index}`;
  const needsOf = (index) => [index - WIDTH, index - WIDTH - 1].filter((other) => other >= 0).map(idOf);
  const items = range(size).map((index) => ({ id: idOf(index), needs: needsOf(index) }));
  const file = project.workflow("graph.md", {
    params: { items: { type: "array" } },
    steps: [{ id: "each", map: { over: "params.items", id: "id", needs: "needs", concurrency: WIDTH }, run: ["true"] }],
  });
  const [params, output] = [project.write("items.json", { items }), Array(size).fill(null)];
  yield ["`run`", await project.cli(["run", file, "--params", params], completed(project, size, output)), size];
  yield ["`rerun`", await project.cli(["rerun"], completed(project, 0, output)), size];
}

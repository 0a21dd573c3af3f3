import { mean, summary } from "../measure.mjs";
import { markdown, time } from "../table.mjs";
import { STEPS } from "./workflows.mjs";

const STORES = ["SQLite", "PostgreSQL"];

export const SIDES = [
  { engine: "openworkflow", name: "OpenWorkflow", store: "SQLite" },
  { engine: "openworkflow", name: "OpenWorkflow", store: "PostgreSQL" },
  { engine: "dbos", name: "DBOS", store: "PostgreSQL" },
  { engine: "pawl", name: "Pawl", store: "SQLite" },
  { engine: "pawl", name: "Pawl", store: "PostgreSQL" },
];

export const FLOORS = STORES.map((store) => ({ engine: "floor", store }));

/** `goals` are the least that Pawl should be ahead on each store: of the faster peer there, or of both with `anyStore`. */
export const ROWS = [
  { work: "chain", title: "Chain: 900 steps in a row", steps: STEPS, rounds: 9, goals: [3, 2] },
  { work: "fan", title: "Fan: 900 steps at once", steps: STEPS, rounds: 5, goals: [10, 8] },
  { work: "many", title: "Many: 1,000 runs of 3 steps, 100 at a time", steps: 3000, rounds: 5, goals: [8, 5] },
  { work: "idle", title: "One step on an idle worker", rounds: 5, goals: [3, 2], anyStore: true },
  { work: "signal", title: "Signal to result", rounds: 5, goals: [3, 2], anyStore: true },
  { work: "children", title: "Children 8 deep", rounds: 3, goals: [3, 2], anyStore: true },
  { work: "kill", title: "SIGKILL to the next step", rounds: 3, goals: [4, 3], anyStore: true },
];

const of = (samples, side, fact) => summary(samples.get(side).map((sample) => sample[fact]));

const floor = (samples, side) => Number(of(samples, side, "ms").median.toPrecision(3));

function lead({ row, samples }, store, index) {
  const there = SIDES.filter((side) => side.store === store || (row.anyStore && side.engine !== "pawl"));
  const medians = (isPawl) =>
    there.filter(({ engine }) => (engine === "pawl") === isPawl).map((side) => of(samples, side, "ms").median);
  const ratio = Math.min(...medians(false)) / medians(true)[0];
  return `${ratio.toFixed(1)}× (${row.goals[index]}× ${ratio >= row.goals[index] ? "met" : "**missed**"})`;
}

function costs({ row: { work, steps }, samples }) {
  if (!steps) return [];
  const median = (fact, per, digits) => (side) => (of(samples, side, fact).median / per).toFixed(digits);
  const cpu = (side) => mean(samples.get(side).map(({ cpuMs }) => cpuMs)).toFixed(0);
  const facts = [
    ["CPU ms", cpu],
    ["peak MB", median("peakMb", 1, 0)],
    ["commits a step", median("commits", steps, 3)],
    ...(work === "chain" ? [["bytes stored a step", median("bytes", steps, 0)]] : []),
  ];
  return facts.map(([name, cell]) => [`${work}: ${name}`, ...SIDES.map(cell)]);
}

/** The times with Pawl's lead, and what the work cost the database. */
export function tables(results) {
  const sides = SIDES.map(({ name, store }) => `${name}, ${store}`);
  const times = results.map((result) => [
    result.row.title,
    ...SIDES.map((side) => time(of(result.samples, side, "ms"))),
    result.samples.has(FLOORS[0]) ? `${FLOORS.map((side) => floor(result.samples, side)).join(", ")} ms` : "",
    ...STORES.map((store, index) => lead(result, store, index)),
  ]);
  const leads = STORES.map((store) => `Lead on ${store} (goal)`);
  return `${markdown(["Work", ...sides, "Floor on each", ...leads], times)}\n\n${markdown(["Cost", ...sides], results.flatMap(costs))}`;
}

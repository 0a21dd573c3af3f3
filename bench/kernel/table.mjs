import { mean, summary } from "../measure.mjs";
import { markdown, time } from "../table.mjs";
import { RUNS, STEPS } from "./sizes.mjs";

const STORES = ["SQLite", "PostgreSQL"];
/** Against each peer that is a server of its own, on every row. */
const GOAL_OVER_SERVERS = 2;

export const SIDES = [
  { engine: "openworkflow", name: "OpenWorkflow", store: "SQLite", waitsOutCrash: true },
  { engine: "openworkflow", name: "OpenWorkflow", store: "PostgreSQL", waitsOutCrash: true },
  { engine: "dbos", name: "DBOS", store: "PostgreSQL" },
  { engine: "restate", name: "Restate", store: "its own log" },
  { engine: "temporal", name: "Temporal", store: "its own SQLite", waitsOutCrash: true, isSampledOnce: true },
  { engine: "pawl", name: "Pawl", store: "SQLite" },
  { engine: "pawl", name: "Pawl", store: "PostgreSQL" },
];

const SERVER_SIDES = SIDES.filter(({ store }) => !STORES.includes(store));

export const FLOORS = STORES.map((store) => ({ engine: "floor", store }));

const BATCHES = [
  { work: "chain", title: "Chain: 900 steps in a row", steps: STEPS, rounds: 9, goals: [4, 2] },
  { work: "fan", title: "Fan: 900 steps at once", steps: STEPS, rounds: 5, goals: [20, 15] },
  { work: "many", title: "Many: 1,000 runs of 3 steps, 100 at a time", steps: 3 * RUNS, rounds: 5, goals: [15, 8] },
];

/** `goals` are the least that Pawl should be ahead on each store: of the faster library there, or of both with `anyStore`. */
export const ROWS = [
  ...BATCHES,
  { work: "idle", title: "One step on an idle worker", rounds: 5, goals: [4, 2], anyStore: true },
  { work: "signal", title: "Signal to result", rounds: 5, goals: [4, 2], anyStore: true },
  { work: "children", title: "Children 8 deep", rounds: 3, goals: [6, 3], anyStore: true },
  { work: "kill", title: "SIGKILL to the next step", rounds: 3, goals: [8, 6], anyStore: true, hasFloor: false },
  ...BATCHES.map(({ work, title, goals }) => ({
    ...{ work, rounds: 3, goals, hasLatency: true },
    name: `${work}-1ms`,
    title: `${title}, 1 ms from PostgreSQL`,
  })),
  {
    // Each engine first stores the million steps itself, which takes the slowest of them hours.
    ...{ work: "sustained", rounds: 1, goals: [10, 5], hasFloor: false, isOnRequest: true },
    title: "Runs of 3 steps for 60 s, after 1,000,000 steps",
  },
].map((row) => ({ name: row.work, hasFloor: true, ...row }));

const of = (samples, side, fact) => summary(samples.get(side).map((sample) => sample[fact]));

const mediansOf = (samples, sides) =>
  sides.filter((side) => samples.has(side)).map((side) => of(samples, side, "ms").median);

function timeOf({ row, samples }, side) {
  if (!samples.has(side)) return "";
  if (row.work !== "sustained") return time(of(samples, side, "ms"));
  return `${(1000 / of(samples, side, "ms").median).toFixed(0)} a second, p99 ${of(samples, side, "p99Ms").median.toFixed(0)} ms`;
}

/** Of the slower of these sides of Pawl over the fastest of these peers. */
function lead(samples, pawl, peers, goal) {
  const [own, theirs] = [pawl, peers].map((sides) => mediansOf(samples, sides));
  if (own.length === 0 || theirs.length === 0) return "";
  const ratio = Math.min(...theirs) / Math.max(...own);
  return `${ratio.toFixed(1)}× (${goal}× ${ratio >= goal ? "met" : "**missed**"})`;
}

function leads({ row, samples }) {
  const pawl = SIDES.filter(({ engine }) => engine === "pawl");
  const libraries = SIDES.filter((side) => !pawl.includes(side) && !SERVER_SIDES.includes(side));
  const onStores = STORES.map((store, index) => {
    const isThere = (side) => side.store === store;
    return lead(samples, pawl.filter(isThere), row.anyStore ? libraries : libraries.filter(isThere), row.goals[index]);
  });
  return [...onStores, ...SERVER_SIDES.map((side) => lead(samples, pawl, [side], GOAL_OVER_SERVERS))];
}

function costs({ row: { work, steps }, samples }) {
  if (!steps) return [];
  const median = (fact, per, digits) => (side) =>
    SERVER_SIDES.includes(side) ? "" : (of(samples, side, fact).median / per).toFixed(digits);
  const cpu = (side) => mean(samples.get(side).map(({ cpuMs }) => cpuMs)).toFixed(0);
  const facts = [
    ["CPU ms", cpu],
    ["peak MB", median("peakMb", 1, 0)],
    ["commits a step", median("commits", steps, 3)],
    ...(work === "chain" ? [["bytes stored a step", median("bytes", steps, 0)]] : []),
  ];
  return facts.map(([name, cell]) => [
    `${work}: ${name}`,
    ...SIDES.map((side) => (samples.has(side) ? cell(side) : "")),
  ]);
}

/** The times, Pawl's lead, and what the work cost the database. */
export function tables(results) {
  const sides = SIDES.map(({ name, store }) => `${name}, ${store}`);
  const times = results.map((result) => {
    const floors = mediansOf(result.samples, FLOORS).map((ms) => `${Number(ms.toPrecision(3))} ms`);
    return [result.row.title, ...SIDES.map((side) => timeOf(result, side)), floors.join(", ")];
  });
  const rivals = [...STORES.map((store) => `On ${store}`), ...SERVER_SIDES.map(({ name }) => `Over ${name}`)];
  return [
    markdown(["Work", ...sides, "Floor on each"], times),
    markdown(
      ["Pawl's lead (goal)", ...rivals],
      results.map((result) => [result.row.title, ...leads(result)]),
    ),
    markdown(["Cost", ...sides], results.flatMap(costs)),
  ].join("\n\n");
}

// Imports point down this table. Every folder may also import `base`.
const MAY_IMPORT = {
  // `pawl mcp` and `pawl ui` start the servers.
  cli: ["runs", "mcp", "web", "views", "library"],
  mcp: ["runs"],
  web: ["runs", "views"],
  sdk: ["sandbox", "runs", "views", "telemetry", "library", "flow", "engines", "process", "secrets", "plan", "kernel"],
  runs: [
    "views",
    "telemetry",
    "library",
    "project",
    "flow",
    "engines",
    "sandbox",
    "workspace",
    "process",
    "secrets",
    "plan",
    "kernel",
  ],
  telemetry: ["views", "project", "flow", "engines", "process", "plan", "kernel"],
  views: ["project", "flow", "engines", "workspace", "process", "secrets", "plan", "kernel"],
  library: ["project", "sandbox", "process", "secrets", "plan"],
  // Its scripts run as steps, in processes of their own.
  builtin: ["secrets"],
  project: ["plan"],
  flow: ["workspace", "process", "secrets", "plan", "kernel"],
  // A read-only ACP agent works in a copy of the folder. A rule below keeps this to the modules that list files.
  engines: ["sandbox", "workspace", "process", "secrets", "plan"],
  sandbox: ["workspace", "process", "secrets", "plan"],
  workspace: ["process", "secrets", "plan"],
  process: ["secrets", "plan"],
  secrets: ["plan"],
  plan: [],
  kernel: [],
  base: [],
};

const folders = (names) => `^src/(${names.join("|")})/`;
const rule = (name, from, to) => ({ name, severity: "error", from, to });

module.exports = {
  forbidden: [
    ...Object.entries(MAY_IMPORT).map(([folder, allowed]) =>
      rule(
        `${folder}-imports-down`,
        { path: folders([folder]) },
        { path: "^src/", pathNot: folders([folder, ...allowed, "base"]) },
      ),
    ),
    rule(
      "faces-call-runs-through-its-index",
      { path: "^src/(cli|mcp|web)/" },
      { path: "^src/runs/", pathNot: "^src/runs/index\\.ts$" },
    ),
    rule(
      "units-take-only-types-from-plan",
      { path: "^src/(engines|process|secrets)/" },
      {
        path: "^src/plan/",
        pathNot: "^src/plan/(limits|platforms|command-text)\\.ts$",
        dependencyTypesNot: ["type-only"],
      },
    ),
    rule(
      "engines-only-list-files-through-workspace",
      { path: "^src/engines/" },
      { path: "^src/workspace/", pathNot: "^src/workspace/(disk|hidden|git/run)\\.ts$" },
    ),
    rule(
      "the-page-takes-only-types-from-the-server",
      { path: "^src/web/page/" },
      {
        path: "^src/",
        pathNot: "^src/(web/page/|(base/(command-option|duration|shell)|views/(statuses|dashboard/item-states))\\.ts$)",
        dependencyTypesNot: ["type-only"],
      },
    ),
    rule("folder-is-in-the-table", { path: "^src/", pathNot: folders(Object.keys(MAY_IMPORT)) }, {}),
    rule("no-cycles", {}, { circular: true }),
    rule("imports-resolve", {}, { couldNotResolve: true }),
  ],
  options: {
    // Imports of types count too.
    tsPreCompilationDeps: true,
    doNotFollow: { path: "node_modules" },
    enhancedResolveOptions: { exportsFields: ["exports"], conditionNames: ["import", "require", "node", "default"] },
  },
};

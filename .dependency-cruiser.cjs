// Imports point down this table. Every folder may also import `base`.
const MAY_IMPORT = {
  // `pawl mcp` and `pawl ui` start the servers.
  cli: ["app", "mcp", "web"],
  mcp: ["app"],
  web: ["app"],
  app: ["flow", "library", "workspace", "units", "plan", "kernel"],
  flow: ["kernel", "plan", "workspace", "units"],
  library: ["plan"],
  workspace: ["units", "plan"],
  // A read-only ACP agent works in a copy of the folder. A rule below keeps this to the modules that list files.
  units: ["plan", "workspace"],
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
      "units-take-only-types-from-plan",
      { path: "^src/units/" },
      { path: "^src/plan/", pathNot: "^src/plan/limits\\.ts$", dependencyTypesNot: ["type-only"] },
    ),
    rule(
      "units-only-list-files-through-workspace",
      { path: "^src/units/" },
      { path: "^src/workspace/", pathNot: "^src/workspace/(disk|hidden|git/run)\\.ts$" },
    ),
    rule("no-cycles-in-the-interpreter", { path: "^src/(flow|workspace)/" }, { circular: true }),
    rule(
      "the-page-takes-only-types-from-the-server",
      { path: "^src/web/page/" },
      {
        path: "^src/",
        pathNot: "^src/(web/page/|(base/duration|app/statuses)\\.ts$)",
        dependencyTypesNot: ["type-only"],
      },
    ),
    rule("folder-is-in-the-table", { path: "^src/", pathNot: folders(Object.keys(MAY_IMPORT)) }, {}),
    // Within a folder, types may refer to each other: such an import is gone at run time.
    rule("no-cycles", {}, { circular: true, viaOnly: { dependencyTypesNot: ["type-only"] } }),
    rule("imports-resolve", {}, { couldNotResolve: true }),
  ],
  options: {
    // Imports of types count too.
    tsPreCompilationDeps: true,
    doNotFollow: { path: "node_modules" },
    enhancedResolveOptions: { exportsFields: ["exports"], conditionNames: ["import", "require", "node", "default"] },
  },
};

/** The library's entry points, by their names in dist/lib. `exports` in package.json names the same. */
export const LIBRARY = {
  index: "src/sdk/index.ts",
  agents: "src/sdk/agents.ts",
  engines: "src/sdk/engines.ts",
  testing: "src/sdk/testing.ts",
};

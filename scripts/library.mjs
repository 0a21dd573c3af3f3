/** The library's entry points, by their names in dist/lib. `exports` in package.json names the same. */
export const LIBRARY = {
  index: "src/app/api/index.ts",
  agents: "src/app/api/agents.ts",
  testing: "src/app/api/testing.ts",
};

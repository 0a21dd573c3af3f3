import { defineConfig } from "vitest/config";

// Generous limits: no test depends on timing, so a slow machine must not fail one.
const project = (name: string, include: string[], more = {}) => ({
  test: { name, include, testTimeout: 120_000, hookTimeout: 120_000, ...more },
});

const ONLY_POSTGRES = "test/**/*.postgres.test.ts";
const BROWSER = "test/**/*.browser.test.ts";
const MODEL = "test/**/*.model.test.ts";

export default defineConfig({
  test: {
    // Most tests wait for processes, so no core need be kept free.
    maxWorkers: "100%",
    globalSetup: "test/support/build.ts",
    projects: [
      project("core", ["test/**/*.test.ts"], {
        exclude: ["test/agents/**", "test/sandbox/**", "test/packaging/**", BROWSER, MODEL, ONLY_POSTGRES],
      }),
      project("postgres", ["test/kernel/*.test.ts", "test/web/views.test.ts", ONLY_POSTGRES], {
        globalSetup: "test/support/cluster.ts",
      }),
      project("agents", ["test/agents/*.test.ts"]),
      project("sandbox", ["test/sandbox/*.test.ts"]),
      project("browser", [BROWSER]),
      project("model", [MODEL]),
      project("packaging", ["test/packaging/*.test.ts"]),
    ],
    coverage: {
      provider: "v8",
      include: ["src/kernel/state/**"],
      reporter: ["text"],
      thresholds: { 100: true },
    },
  },
});

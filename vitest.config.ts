import { defineConfig } from "vitest/config";

// Generous limits: no test depends on timing, so a slow machine must not fail one.
const project = (name: string, include: string, exclude: string[] = []) => ({
  test: { name, include: [include], exclude, testTimeout: 120_000, hookTimeout: 120_000 },
});

export default defineConfig({
  test: {
    globalSetup: "test/support/build.ts",
    projects: [
      project("core", "test/**/*.test.ts", ["test/agents/**", "test/packaging/**"]),
      project("agents", "test/agents/*.test.ts"),
      project("packaging", "test/packaging/*.test.ts"),
    ],
    coverage: {
      provider: "v8",
      include: ["src/kernel/state/**"],
      reporter: ["text"],
      thresholds: { 100: true },
    },
  },
});

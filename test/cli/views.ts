import { type Line, paint } from "../../src/cli/text.ts";
import type { RunView, StepView } from "../../src/runs/index.ts";

export const AT = "2030-01-01T00:00:00.000Z";

export const step = (id: string, status: StepView["status"], rest: Partial<StepView> = {}): StepView => ({
  id,
  status,
  output: null,
  ...rest,
});

export const runOf = (steps: StepView[], rest: Partial<RunView> = {}): RunView => ({
  id: "r1",
  workflow: "review",
  status: "running",
  output: null,
  error: null,
  usage: { units: 3, tokens: 12_400, costUsd: null },
  folder: "/project",
  createdAt: AT,
  updatedAt: AT,
  steps,
  next: null,
  ...rest,
});

export const plain = (lines: Line[]) => lines.map((line) => paint(line, false)).join("\n");

// This is the entry point of `pawl/agents`.
export { type MarkdownOptions, markdown, markdownRuns } from "./agents/markdown.ts";
export { command, prompt } from "./agents/steps.ts";
export type { CommandUnit, Gate, OutputSchema, PromptUnit, ResultOf, UnitOptions } from "./agents/units.ts";

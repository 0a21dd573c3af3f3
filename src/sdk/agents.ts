// What `import … from "pawl/agents"` gives.
export { type MarkdownOptions, markdown, markdownRuns } from "./agents/markdown.ts";
export { command, prompt } from "./agents/steps.ts";
export type { CommandUnit, Gate, OutputSchema, PromptUnit, ResultOf, UnitOptions } from "./agents/units.ts";

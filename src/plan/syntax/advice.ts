// Maps the keys of other workflow tools to advice on what to write in Pawl.

function forEach(keys: string, advice: string): [string, string][] {
  return keys.split(" ").map((key) => [key, advice]);
}

const IN_ENGINE = "Configure that in the agent itself, or in the `args` of an engine in pawl.yaml.";

export const FOR_A_STEP: ReadonlyMap<string, string> = new Map([
  ...forEach("depends_on dependsOn depends after", "Write `needs`. Without it, a step waits for all those above it."),
  ...forEach("name title", "A step is named by its `id`. For more words, write `description`."),
  ...forEach("prompt instructions", "Write the instructions in the body of the file, under `## <the step's id>`."),
  ...forEach("bash script cmd", "Write `run`."),
  ...forEach("command", "Write `run` for a shell command, or `uses: commands/<name>` for a prompt from the library."),
  ...forEach("mcp mcp_servers mcp-servers mcpServers hooks", IN_ENGINE),
  ...forEach("provider agent", "Write `engine`."),
  ...forEach("output_format outputs schema", "Write `output`, with a JSON Schema."),
  ...forEach("loop while until", "Write repeat: { until: <a command, or { output: <field> }>, max: <rounds> }."),
  ...forEach("for_each foreach matrix strategy", "Write map: { over: <a list, or a reference to one> }."),
  ...forEach("approval", "Write gate: { human: true }, or `ask` for a question."),
  ...forEach("condition", "Write `when`."),
  ...forEach(
    "trigger_rule",
    "A step runs unless all of its `needs` were skipped. After a failure, use `if` or `on_error`.",
  ),
  ...forEach("context", "Each step has a fresh conversation. To go on with one, write `conversation: <step>`."),
  ...forEach("continue-on-error", "Write on_error: continue."),
  ...forEach("choices options", "For a question with choices, write output: { enum: [a, b] }."),
  ...forEach("unless skip_if", "Write when: { input: <reference>, equals: false }, or `not` with a value."),
  ...forEach("timeout-minutes", "Write `timeout`, such as timeout: 10m."),
  ...forEach("working-directory", "Write `cwd`."),
  ...forEach("allowed_tools allowed-tools", "Write `allow`, with the commands that the agent may run."),
]);

export const FOR_A_WORKFLOW: ReadonlyMap<string, string> = new Map([
  ...forEach("name", "A workflow is named by its file. For more words, write `description`."),
  ...forEach("nodes jobs", "Write `steps`."),
  ...forEach("inputs arguments", "Write `params`."),
  ...forEach("engine provider", "Write defaults: { engine: <name> }."),
  ...forEach("model env timeout", "Put it under `defaults`."),
  ...forEach("on schedule", "A task starts a workflow: write that key in a .yml file with `version: 4` and `uses`."),
  ...forEach("mcp mcp_servers mcp-servers mcpServers hooks", IN_ENGINE),
  ...forEach("worktree", "Write workspace: branch, or isolation: worktree on a step."),
]);

export const FOR_A_QUESTION: ReadonlyMap<string, string> = new Map([
  ...forEach("question text prompt message", "Write ask: <the question>."),
  ...forEach("choices options", "Write output: { enum: [a, b] } on the step."),
]);

export const CONDITIONS = "For a condition, write when: <reference>, or when: { input: <reference>, equals: <value> }.";

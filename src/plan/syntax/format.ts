import * as v from "valibot";
import type { Json, JsonObject } from "../../base/json.ts";
import { engineNamesShape } from "../config.ts";
import { MAX_BRANCHES, MAX_ENV_ENTRIES, MAX_LOOPS, MAX_RETRIES, MAX_SCHEDULES, MAX_STEPS } from "../limits.ts";
import { FAILURE_REASONS } from "../reasons.ts";
import { PARAM_NAME, STEP_ID } from "../reference.ts";
import { suggest } from "../words.ts";
import { CONDITIONS, FOR_A_QUESTION, FOR_A_STEP, FOR_A_WORKFLOW } from "./advice.ts";
import { permissionKeys, toolsKey } from "./permissions.ts";
import {
  dictionary,
  dollars,
  either,
  fields,
  flag,
  key,
  listOf,
  oneOf,
  text,
  wholeNumber,
  withFix,
  word,
} from "./shape.ts";
import { AKM_REASONS } from "./spellings.ts";

// The shapes of workflows and tasks as people write them. The types below and the JSON Schemas for editors are derived
// from these, so the descriptions are what an editor shows.

const json = v.any() as v.GenericSchema<Json>;
const anyMapping = v.record(v.string(), v.any()) as v.GenericSchema<JsonObject>;
const scalars = { string: text, number: v.number(), boolean: flag };
const scalar = either(scalars, withFix("must be text, a number or a boolean", "Put the value in quotes."));
const positive = wholeNumber(1);
const words = listOf(word);

const NOT_A_SCHEMA = withFix("must be a JSON Schema", "Write a mapping, such as { type: string }.");
const schemas = { mapping: anyMapping, boolean: flag };
const schema = either(schemas, NOT_A_SCHEMA);
const output = either({ ...schemas, string: v.literal("lines", NOT_A_SCHEMA) }, NOT_A_SCHEMA);
const params = dictionary(schema, PARAM_NAME);
const argv = listOf(scalar, 1);
const command = either(
  { ...scalars, list: argv },
  withFix("must be a command", "Write a shell string or an argv list."),
);
const duration = { string: text, number: v.number() };
const timeout = either(
  { ...duration, null: v.null() },
  withFix("must be a duration", "Write 30s, 10m, 1h30m or none."),
);
const variables = dictionary(json, PARAM_NAME);
const envEntry = { string: text, mapping: variables };
const env = either(
  { mapping: variables, list: listOf(either(envEntry, "must be an env/ ref or a mapping"), 0, MAX_ENV_ENTRIES) },
  withFix("must be a mapping or a list", "Write { NAME: value }."),
);
const variableNames = listOf(v.pipe(text, v.regex(PARAM_NAME, "is not the name of a variable")));

const shared = {
  model: key("A model's name, or an alias from the configuration.", word),
  timeout: key("Milliseconds, a duration such as 30s or 1h30m, or none.", timeout),
};
const defaultable = {
  ...shared,
  llm: key(
    "Settings for a model API.",
    fields({
      temperature: key("How much the replies vary.", v.number("must be a number")),
      max_tokens: key("The longest reply.", positive),
      reasoning_effort: key("How long a reasoning model may think.", word),
      enable_thinking: key("Whether the model thinks before it replies.", flag),
      supports_json_schema: key("Whether the API can hold a reply to a schema.", flag),
      context_length: key("The model's context, in tokens.", positive),
      extra_params: key("More fields for the request's body.", dictionary(json)),
    }),
  ),
  on_error: key("Whether a failed unit fails the run.", oneOf(["fail", "continue"])),
  retry: key(
    "Extra attempts, with backoff.",
    fields({
      max: wholeNumber(0, MAX_RETRIES),
      on: key(
        "The failures to retry; all when left out.",
        listOf(oneOf([...new Set([...FAILURE_REASONS, ...Object.keys(AKM_REASONS)])]), 1),
      ),
    }),
  ),
  ...permissionKeys,
  allow: key("The only commands that an agent may run, in place of the sandbox.", words),
  tools: toolsKey,
  on_denied: key(
    "Whether an agent that was refused a tool, and has no gate, waits for a person.",
    oneOf(["wait", "continue"]),
  ),
  idle_timeout: key("How long an agent may be silent before it is restarted; 30m by default, or none.", timeout),
  setup: key("A command to run first in each new worktree. PAWL_ROOT names the original folder.", command),
};
const work = {
  run: key("A shell string, which stops at its first failing command, or an argv list.", command),
  shell: key("The shell for shell strings; sh by default.", oneOf(["sh", "bash", "dash", "zsh", "pwsh"])),
  uses: key("workflows/<name>, tasks/<name>, commands/<name>, scripts/<file>, or a path from this file.", word),
  with: key("The child's params or inputs: each a literal, or { from: <reference> }.", variables),
};
const engineName = key("An engine from the configuration, or claude; or a list with its fallbacks.", engineNamesShape);

const copy = key("Ignored files to bring along from the original folder, such as .env.", words);

const unitKeys = {
  ...work,
  ...defaultable,
  cwd: key("The command's folder, relative to where the run started.", word),
  exec: key(
    "A command with a minimal environment and the AKM_* variables.",
    fields({
      command: argv,
      cwd: key("The command's folder, relative to where the run started.", word),
      pass_env: key("Variables to take from the caller.", variableNames),
      inherit_env: key("Take all of the caller's variables.", flag),
    }),
  ),
  engine: key(
    "An engine from the configuration, or claude; or a list with its fallbacks. In a map over a literal list, also { from: item }.",
    either(
      { string: word, list: listOf(word, 1), mapping: fields({ from: text }) },
      "must be an engine's name, a list of them, or { from: item }",
    ),
  ),
  output: key("A JSON Schema for the result, or `lines` to make a command's output a list.", output),
  env: key("Variables, each a literal or { from: <reference> }; or a list of such mappings and env/<name> refs.", env),
  isolation: key(
    "worktree gives each unit a git worktree of its own, and readonly gives an agent a judge's permissions.",
    oneOf(["none", "worktree", "readonly"]),
  ),
  conversation: key("An earlier step, in whose conversation the agent goes on.", word),
  skills: key("Refs of library assets whose text is attached to the prompt.", words),
  copy,
  land: key("Bring a worktree's accepted work back as uncommitted edits.", flag),
};
const unit = key("What the step does. These keys may also stand on the step itself.", fields(unitKeys));

export const UNIT_KEYS = Object.keys(unitKeys) as (keyof UnitSource)[];

const map = fields({
  over: either({ string: text, list: v.array(json) }, "must be a reference to a list, or a list"),
  concurrency: key("How many items run at once.", positive),
  reducer: key(
    "collect gives the list of results, and vote the commonest. { vote: <key> } compares that key alone.",
    either({ string: oneOf(["collect", "vote"]), mapping: fields({ vote: word }) }, "must be collect or vote"),
  ),
  unit,
  queue: key("A queue whose workers share the items.", word),
  id: key("The key of an item that holds its id.", word),
  needs: key("The key of an item that lists the ids of the items that it waits for.", word),
});
const route = fields({
  input: text,
  when: listOf(fields({ match: scalar, step: word }), 1, MAX_BRANCHES),
  default: key("The step for a null input or no match.", word),
});
const gate = fields({
  max_loops: key("Total tries; 1 by default.", wholeNumber(1, MAX_LOOPS)),
  run: key("A command that passes by exiting 0.", command),
  each: key("On a map: check and try again item by item.", flag),
  engine: key("The judge's engine, or a list with its fallbacks.", engineNamesShape),
  model: key("The judge's model.", word),
  ...permissionKeys,
  human: key(
    "Ask a person to approve the result: true, or the question to ask.",
    either({ boolean: flag, string: word }, "must be true or a question"),
  ),
  escalate: key(
    "Who does the tries after the first.",
    fields({ engine: key("An engine, or a list with its fallbacks.", engineNamesShape), model: shared.model }),
  ),
});
const signal = fields({ signal: word, timeout: shared.timeout });

const comparison = fields({
  input: text,
  equals: key("The value that it must have.", json),
  not: key("The value that it must not have.", json),
  in: key("The values of which it must have one.", listOf(json, 1)),
});
const until = either(
  { ...scalars, list: argv, mapping: fields({ output: word }) },
  withFix("must be a command or a field", "Write a shell string, an argv list, or { output: <field> }."),
);
const runsIf = v.picklist(["failed", "always"], ({ input }) =>
  withFix(
    "must be failed or always",
    /^\w+$/.test(String(input)) ? `${suggest(String(input), ["failed", "always"])} ${CONDITIONS}` : CONDITIONS,
  ),
);
/** Its type is left open, since a type cannot be inferred from itself. */
const innerStep: v.GenericSchema<unknown> = v.lazy((): v.GenericSchema => step);

const stepKeys = {
  id: v.pipe(
    text,
    v.regex(STEP_ID, withFix("is not a valid id", "Use letters, digits, _ and -, and start with a letter or _.")),
  ),
  description: key("What the step does, for people.", text),
  when: key(
    'Skip the step unless this holds: a reference that is not false, null, 0, "" or [], or a comparison.',
    either({ string: text, mapping: comparison }, withFix("must be a reference or a comparison", CONDITIONS)),
  ),
  inputs: key("References to params and earlier steps, attached to the unit.", listOf(text)),
  needs: key("The earlier steps to wait for. Without it, the step waits for all above it.", listOf(text)),
  ...unitKeys,
  unit,
  map: key("Run the unit once for each item of a list.", map),
  steps: key(
    "A group: steps that are run as one unit, and that read the steps above it.",
    listOf(innerStep, 1, MAX_STEPS),
  ),
  route: key("Choose among later steps by a value. The target `end` skips all the rest.", route),
  gate: key(
    "Checks on the result, and how often to try.",
    either(
      { mapping: gate, null: v.null() },
      withFix("must be a mapping", "Write { run: <command> }, or put a rubric under `### gate`."),
    ),
  ),
  repeat: key(
    "Run the unit in rounds, until a command exits 0 or a field of the result is true.",
    fields({ until, max: positive }),
  ),
  cleanup: key(
    "A command that undoes the step whenever the run stops or is canceled. A resume runs the step again.",
    command,
  ),
  if: key("Run last: when the run stops failed or blocked, or always, which includes a cancel.", runsIf),
  wait: key(
    "A duration, or a signal whose payload is the output.",
    either({ ...duration, mapping: signal }, "must be a duration or { signal: <name> }"),
  ),
  ask: key(
    "A question to a person, whose answer is the output. An `output` schema checks it, and an `enum` gives choices.",
    either(
      { string: word, mapping: fields({ from: text }, FOR_A_QUESTION) },
      "must be a question, or { from: <reference> }",
    ),
  ),
};
const step = fields(stepKeys, FOR_A_STEP);

const described = {
  description: key("What this does.", text),
  when_to_use: key("When to choose it.", text),
  tags: key("Words to find it by.", either({ string: text, list: listOf(scalar) }, "must be a list of words")),
};
const note = key("Descriptive; it has no effect on a run.", json);

const workflowKeys = {
  steps: listOf(step, 1, MAX_STEPS),
  params: key("Each param's JSON Schema. `default` is applied, and `required: true` demands a value.", params),
  defaults: key(
    "Settings for every unit that can use them.",
    fields({ engine: engineName, ...defaultable, env: unitKeys.env }),
  ),
  workspace: key(
    "Where the run works: in your folder, on a branch of its own, or with no checkpoints because its files do not matter.",
    either(
      {
        string: oneOf(["here", "branch", "none"]),
        mapping: fields({
          branch: key(
            "The branch's name, or { from: params.<name>, prefix? }.",
            either(
              { string: word, mapping: fields({ from: text, prefix: key("Text to put before the value.", word) }) },
              "must be a name or { from: params.<name> }",
            ),
          ),
          start_point: key("The commit that a new branch starts from; HEAD by default.", word),
          setup: key("A command to run first in the new checkout. PAWL_ROOT names the original folder.", command),
          copy,
        }),
      },
      "must be here, branch, none, or a mapping that describes the branch",
    ),
  ),
  budget: key(
    "Limits for the run and its descendants, across resumes.",
    fields({
      max_units: key("Attempts. Judges are not counted.", positive),
      max_tokens: key("Tokens.", positive),
      max_cost_usd: key("US dollars.", dollars),
    }),
  ),
  outputs: key(
    "The run's output. Without it, that is the output of the last step that ran.",
    dictionary(fields({ from: text, schema: key("A JSON Schema for the value.", schema) })),
  ),
  type: key("Always workflow.", oneOf(["workflow"])),
  ...described,
  xrefs: note,
  updated: note,
  timestamp: note,
  stale_after: note,
  generated: note,
  verified: note,
  provenance: note,
  status: note,
};
export const workflowShape = fields(workflowKeys, FOR_A_WORKFLOW);

const cron = v.pipe(
  text,
  v.regex(/^(@[a-z]+|\S+( +\S+){4,5})$/, withFix("is not a cron line", 'Write five fields: "0 3 * * *".')),
);
const schedule = fields({
  cron,
  inputs: key("Inputs for the runs that it starts.", variables),
  enabled: key("False turns this entry off.", flag),
  timezone: key("An IANA time zone.", word),
});

const trigger = fields({
  poll: command,
  every: key("How often to poll; 1m by default.", either(duration, withFix("must be a duration", "Write 30s or 2m."))),
  key: key("The field that tells one item from another; by default the whole item.", word),
  with: key("The run's inputs: each a literal, or { from: item.<key> }.", variables),
  concurrency: key("The most of its runs that are under way at once.", positive),
});

export const taskShape = fields({
  version: v.literal(4),
  name: key("A title.", text),
  ...described,
  ...work,
  ...shared,
  ...permissionKeys,
  engine: engineName,
  inputs: key("Each input's JSON Schema, as a workflow's params.", params),
  output: unitKeys.output,
  env: key("Variables: each a literal, or { from: <reference> }.", variables),
  "working-directory": key("The folder to work in, relative to where the run started.", word),
  redact: key("Variables whose values are secret, whatever they are called.", variableNames),
  schedule: key(
    "When to run, once `pawl schedule enable` has been given this task.",
    either({ string: cron, list: listOf(schedule, 0, MAX_SCHEDULES) }, "must be a cron line or a list of { cron: … }"),
  ),
  on: key("Start a run for each new item in the JSON list that `poll` prints, once the task is enabled.", trigger),
});

export type WorkflowSource = v.InferInput<typeof workflowShape>;
export type TaskSource = v.InferInput<typeof taskShape>;
export type StepSource = v.InferInput<typeof step>;
export type UnitSource = NonNullable<StepSource["unit"]>;
export type Defaults = NonNullable<WorkflowSource["defaults"]>;
export type CommandSource = v.InferInput<typeof command>;

import * as v from "valibot";
import { isObject, type Json, type JsonObject } from "../base/json.ts";
import {
  MAX_BRANCHES,
  MAX_ENGINES,
  MAX_LOOPS,
  MAX_NESTING,
  MAX_PARAMS,
  MAX_RETRIES,
  MAX_STEPS,
  MAX_TEXT_BYTES,
} from "./limits.ts";
import { jsonBytes, nestsTooDeep } from "./measure.ts";
import type { Plan, Schema } from "./plan.ts";
import { DIALECTS, PLATFORMS } from "./platforms.ts";
import { FAILURE_REASONS } from "./reasons.ts";
import { isReference, PARAM_NAME, STEP_ID } from "./reference.ts";
import { dictionary, either, fields, listOf, oneOf, tagged, text, wholeNumber, word } from "./syntax/shape.ts";

const { optional } = v;

function atMost<T>(most: number, shape: v.GenericSchema<Record<string, T>>): v.GenericSchema<Record<string, T>> {
  return v.lazy((input) =>
    isObject(input) && Object.keys(input).length > most ? v.never(`has more than ${most} entries`) : shape,
  );
}

/** The names of the keys in a type, down to six levels, leaving out those of dictionaries and of children's plans. */
type KeysIn<T, Above extends unknown[] = []> = Above["length"] extends 6
  ? never
  : T extends readonly (infer Item)[]
    ? KeysIn<Item, [...Above, 0]>
    : T extends object
      ? (string extends keyof T ? never : keyof T) | KeysIn<T[Exclude<keyof T, "plan">], [...Above, 0]>
      : never;

type AllKeysChecked<Shape, _Missing extends never> = Shape;

/** Returns the shape of one plan. The caller checks its children's plans, so that it can count the depth. */
export function planShape(): v.GenericSchema<Plan> {
  const texts = listOf(text);
  const yes = optional(v.literal(true));
  const positive = wholeNumber(1);
  const timeoutMs = optional(positive);
  const prose = v.pipe(text, v.maxBytes(MAX_TEXT_BYTES, `is over ${MAX_TEXT_BYTES} bytes`));
  const reference = v.pipe(text, v.check(isReference, "is not a reference"));
  const json = v.custom<Json>((value) => !nestsTooDeep(value), `nests over ${MAX_NESTING} levels deep`);
  const schema = v.custom<Schema>(
    (value) =>
      typeof value === "boolean" ||
      (isObject(value) && !nestsTooDeep(value) && jsonBytes(value, MAX_TEXT_BYTES) <= MAX_TEXT_BYTES),
    "is not a schema within the limits",
  );
  const output = optional(schema);
  const [literal, from] = [fields({ value: json }), fields({ from: reference })];
  const binding = v.lazy((input) => (isObject(input) && "from" in input ? from : literal));

  const sandbox = optional(
    fields({
      network: optional(either({ string: oneOf(["open", "none"]), list: texts }, "is not a network")),
      read: optional(texts),
      write: optional(texts),
      env: optional(texts),
    }),
  );
  const command = fields({
    sandbox,
    argv: listOf(text, 1),
    script: optional(fields({ name: v.pipe(text, v.regex(/^(?!\.\.?$)[^/\0]+$/)), text })),
    cwd: optional(text),
    passEnv: optional(texts),
    akm: optional(oneOf(["exec", "task"])),
    timeoutMs,
  });
  const copy = optional(listOf(v.pipe(text, v.regex(/^(?!\/|(.*\/)?\.\.(\/|$))/, "leads out of the folder"))));
  const llm = fields({
    temperature: optional(v.number()),
    max_tokens: optional(positive),
    reasoning_effort: optional(text),
    enable_thinking: optional(v.boolean()),
    supports_json_schema: optional(v.boolean()),
    context_length: optional(positive),
    extra_params: optional(v.custom<JsonObject>((value) => isObject(value) && !nestsTooDeep(value))),
  });
  const dollars = v.pipe(v.number(), v.minValue(0));
  const prices = fields({
    input: dollars,
    output: dollars,
    cacheRead: optional(dollars),
    cacheWrite: optional(dollars),
  });
  const oneEngine = {
    name: text,
    model: optional(text),
    llm: optional(llm),
    timeoutMs,
    prices: optional(prices),
    dialect: optional(oneOf(DIALECTS)),
  };
  const choice = fields({ ...oneEngine, fallbacks: optional(listOf(fields(oneEngine), 1, MAX_ENGINES)) });
  const gate = optional(
    fields({
      maxLoops: wholeNumber(1, MAX_LOOPS),
      each: v.boolean(),
      run: optional(command),
      judge: optional(fields({ rubric: prose, engine: choice, sandbox })),
      human: optional(fields({ question: optional(text) })),
      escalate: optional(choice),
    }),
  );

  const envSource = fields({
    from: either({ string: text, mapping: dictionary(text, PARAM_NAME) }, "is neither a path nor variables"),
    bundles: texts,
    except: texts,
    isAdded: optional(v.boolean()),
  });
  const everyUnit = {
    retry: fields({ max: wholeNumber(0, MAX_RETRIES), on: optional(listOf(oneOf(FAILURE_REASONS))) }),
    onError: oneOf(["fail", "continue"]),
    worktree: optional(fields({ setup: optional(command), copy, land: v.boolean() })),
    output,
    env: dictionary(binding, PARAM_NAME),
    envSources: optional(listOf(envSource)),
  };
  const unit = tagged({
    command: fields({ ...everyUnit, kind: v.literal("command"), command, lines: yes }),
    prompt: fields({
      ...everyUnit,
      kind: v.literal("prompt"),
      instructions: prose,
      arguments: optional(fields({ from: reference, length: positive, hint: optional(text) })),
      conversation: optional(v.pipe(text, v.regex(STEP_ID, "is not a step id"))),
      skills: optional(texts),
      engine: either({ mapping: choice, list: listOf(choice) }, "is not a choice of engine"),
      allow: texts,
      readonly: yes,
      sandbox,
      isUnrestricted: yes,
      tools: optional(texts),
      skillFiles: optional(listOf(fields({ folder: text, names: texts }))),
      idleTimeoutMs: optional(v.nullable(positive)),
      guidance: optional(prose),
      toleratesDenials: yes,
    }),
    child: fields({
      ...everyUnit,
      kind: v.literal("child"),
      ref: text,
      plan: v.custom<Plan>(isObject, "is not a plan"),
      with: dictionary(binding, PARAM_NAME),
      passParams: yes,
      timeoutMs,
    }),
  });

  const everyStep = {
    id: v.pipe(text, v.regex(STEP_ID, "is not a step id")),
    inputs: listOf(reference),
    description: optional(text),
    condition: optional(fields({ input: reference, among: optional(listOf(json)), isNegated: yes, isDeclared: yes })),
    needs: optional(texts),
    after: optional(texts),
    if: optional(oneOf(["failed", "always"])),
  };
  const untilField = fields({ output: word });
  const until = v.lazy((input) => (isObject(input) && "output" in input ? untilField : command));
  const step = tagged({
    unit: fields({
      ...everyStep,
      kind: v.literal("unit"),
      cleanup: optional(command),
      unit,
      gate,
      repeat: optional(fields({ until, max: positive, output })),
    }),
    map: fields({
      ...everyStep,
      kind: v.literal("map"),
      cleanup: optional(command),
      over: binding,
      concurrency: positive,
      queue: optional(word),
      graph: optional(fields({ id: word, needs: optional(word) })),
      reducer: fields({ kind: oneOf(["collect", "vote"]), key: optional(text) }),
      unit,
      output,
      gate,
    }),
    route: fields({
      ...everyStep,
      kind: v.literal("route"),
      input: reference,
      when: listOf(fields({ match: text, step: v.nullable(text) }), 1, MAX_BRANCHES),
      default: optional(v.nullable(text)),
    }),
    sleep: fields({ ...everyStep, kind: v.literal("sleep"), ms: wholeNumber(0) }),
    signal: fields({ ...everyStep, kind: v.literal("signal"), signal: text, timeoutMs, output }),
    ask: fields({ ...everyStep, kind: v.literal("ask"), question: binding, output }),
  });

  const concurrency = optional(positive);
  const engine = tagged({
    llm: fields({
      kind: v.literal("llm"),
      provider: oneOf(["openai", "anthropic"]),
      endpoint: text,
      apiKeyVariable: optional(text),
      concurrency,
    }),
    agent: fields({
      kind: v.literal("agent"),
      platform: oneOf([...PLATFORMS, "plugin"]),
      module: optional(fields({ path: word, digest: word })),
      bin: text,
      args: texts,
      concurrency,
    }),
    driver: fields({ kind: v.literal("driver") }),
  });

  const plan = fields({
    format: v.literal(1, "is not one that this version of Pawl reads"),
    name: text,
    description: optional(text),
    task: yes,
    group: yes,
    schedules: optional(
      listOf(fields({ cron: word, timezone: optional(word), inputs: dictionary(json), enabled: v.boolean() })),
    ),
    trigger: optional(
      fields({
        poll: listOf(text, 1),
        everyMs: positive,
        key: reference,
        with: dictionary(binding),
        concurrency: optional(positive),
      }),
    ),
    workingDirectory: optional(word),
    redact: optional(texts),
    keyVariables: optional(texts),
    workspace: optional(
      either(
        {
          string: v.literal("none"),
          mapping: fields({
            branch: optional(binding),
            prefix: optional(word),
            startPoint: optional(word),
            setup: optional(command),
            copy,
          }),
        },
        "is not a workspace",
      ),
    ),
    params: atMost(MAX_PARAMS, dictionary(fields({ schema, required: v.boolean() }), PARAM_NAME)),
    budget: fields({ maxUnits: optional(positive), maxTokens: optional(positive), maxCostUsd: optional(dollars) }),
    outputs: optional(dictionary(fields({ from: reference, schema: output }))),
    engines: atMost(MAX_ENGINES, dictionary(engine)),
    maxConcurrency: positive,
    maxMapItems: positive,
    steps: listOf(step, 1, MAX_STEPS),
  });
  // The return type allows a shape that lacks an optional key of the plan, so the compiler names any such key here.
  return plan as AllKeysChecked<typeof plan, Exclude<KeysIn<Plan>, KeysIn<v.InferInput<typeof plan>>>>;
}

import * as v from "valibot";
import { isObject } from "../../base/json.ts";
import { count, quote, suggest } from "../words.ts";

// Valibot's own strict objects, records and unions stop at the first unknown key, accept a list as a mapping, ignore
// keys such as `constructor`, and merge their branches' errors. So the shapes here inspect the input, and give Valibot
// a plain object shape that fits it. The JSON Schema generator passes `undefined` as the input, and gets Valibot's own
// shapes.

export type Path = (string | number)[];
type Shape<T> = v.GenericSchema<T>;

export interface ShapeError {
  path: Path;
  message: string;
  fix: string | undefined;
  input: unknown;
  /** The value has the wrong type, so it cannot be checked any further. */
  fatal: boolean;
}

/** Packs a message and its fix into one string, because Valibot carries only one. */
export function withFix(message: string, fix: string): string {
  return `${message}\n${fix}`;
}

/** Always fails, but not fatally, so that the rest of the containing value is still checked. */
function refuse(message: string): Shape<unknown> {
  return v.pipe(
    v.unknown(),
    v.check(() => false, message),
  );
}

function mappingOf<T>(
  published: () => v.GenericSchema,
  entriesFor: (keys: string[]) => v.ObjectEntries,
  example: string,
): Shape<T> {
  return v.lazy((input) => {
    if (input === undefined) return published();
    if (!isObject(input)) return v.never(withFix("must be a mapping", `Write { ${example}: … }.`));
    return v.object(entriesFor(Object.keys(input)), "is missing");
  }) as Shape<T>;
}

/** The shape of a mapping with these keys and no others. `advice` says what to write instead of some unknown keys. */
export function fields<const E extends v.ObjectEntries>(
  entries: E,
  advice?: ReadonlyMap<string, string>,
): Shape<v.InferInput<v.ObjectSchema<E, undefined>>> {
  const required = Object.entries(entries).filter(([, shape]) => shape.type !== "optional");
  const shapeOf = (name: string): v.ObjectEntries[string] =>
    Object.hasOwn(entries, name)
      ? (entries[name] as v.GenericSchema)
      : refuse(withFix("is not a known key", advice?.get(name) ?? suggest(name, Object.keys(entries))));
  return mappingOf(
    () => v.strictObject(entries),
    (keys) => Object.fromEntries([...required, ...keys.map((name) => [name, shapeOf(name)])]),
    Object.keys(entries)[0] as string,
  );
}

/** The shape of a mapping whose keys the author chooses. */
export function dictionary<T>(value: Shape<T>, names: RegExp = /^/): Shape<Record<string, T>> {
  const misnamed = v.intersect([refuse(withFix("is not a valid name", `A name must match ${names.source}.`)), value]);
  return mappingOf(
    () => v.record(v.pipe(v.string(), v.regex(names)), value),
    (keys) => Object.fromEntries(keys.map((name) => [name, names.test(name) ? value : misnamed])),
    "name",
  );
}

type Kind = "string" | "number" | "boolean" | "null" | "list" | "mapping";

function kindOf(value: unknown): Kind {
  return value === null ? "null" : Array.isArray(value) ? "list" : isObject(value) ? "mapping" : (typeof value as Kind);
}

/** Chooses a shape by the kind of the value. */
export function either<O extends Partial<Record<Kind, v.GenericSchema>>>(
  options: O,
  message: string,
): Shape<v.InferInput<Extract<O[keyof O], v.GenericSchema>>> {
  return v.lazy((input) =>
    input === undefined ? v.union(Object.values(options)) : (options[kindOf(input)] ?? v.never(message)),
  ) as Shape<v.InferInput<Extract<O[keyof O], v.GenericSchema>>>;
}

/** Chooses a shape by the mapping's `kind` key. */
export function tagged<O extends Record<string, v.GenericSchema>>(options: O): Shape<v.InferInput<O[keyof O]>> {
  const kinds = Object.keys(options);
  return v.lazy((input) => {
    if (input === undefined) return v.union(Object.values(options));
    const kind = kinds.find((each) => isObject(input) && input.kind === each);
    if (kind) return options[kind] as v.GenericSchema;
    const found = isObject(input) && typeof input.kind === "string" ? `: it has ${quote(input.kind)}` : "";
    return v.never(withFix(`has no known kind${found}`, `Set kind to ${kinds.join(" or ")}.`));
  }) as Shape<v.InferInput<O[keyof O]>>;
}

export const text: Shape<string> = v.string(withFix("must be text", "Give a value, in quotes if need be."));
export const word: Shape<string> = v.pipe(text, v.minLength(1, "must not be empty"));
export const flag: Shape<boolean> = v.boolean(withFix("must be true or false", "Write one of them, without quotes."));
const NOT_DOLLARS = withFix("must be a number above 0", "Write dollars with no sign or quotes, such as 2.5.");
export const dollars: Shape<number> = v.pipe(v.number(NOT_DOLLARS), v.gtValue(0, NOT_DOLLARS));

/** Declares an optional key, with the description that editors show for it. */
export function key<T>(description: string, shape: Shape<T>): v.OptionalSchema<Shape<T>, undefined> {
  return v.optional(v.pipe(shape, v.description(description)));
}

export function wholeNumber(min: number, max: number = Number.MAX_SAFE_INTEGER): Shape<number> {
  const range = max === Number.MAX_SAFE_INTEGER ? `of ${min} or more` : `from ${min} to ${count(max)}`;
  const message = `must be a whole number ${range}`;
  return v.pipe(v.number(message), v.integer(message), v.minValue(min, message), v.maxValue(max, message));
}

export function oneOf<const T extends string>(choices: readonly T[]): Shape<T> {
  return v.picklist(choices, ({ input }) =>
    typeof input === "string"
      ? withFix(`cannot be ${quote(input)}`, suggest(input, choices))
      : `must be one of ${choices.join(", ")}`,
  );
}

export function listOf<T>(item: Shape<T>, min = 0, max?: number): Shape<T[]> {
  const list = v.pipe(v.array(item, withFix("must be a list", "Write [a, b].")), v.minLength(min, "must not be empty"));
  const tooLong = ({ received }: { received: string }): string => `has ${received} entries; the limit is ${max}`;
  return max === undefined ? list : v.pipe(list, v.maxLength(max, tooLong));
}

/** No shape here transforms its input, so a value with no fatal error can be used directly. */
export function shapeErrorsOf(shape: v.GenericSchema, value: unknown): ShapeError[] {
  return (v.safeParse(shape, value).issues ?? []).map((issue) => {
    const [message = "", fix] = issue.message.split("\n");
    const path = (issue.path ?? []).map((part) => part.key as string | number);
    return { path, message, fix, input: issue.input, fatal: issue.kind === "schema" };
  });
}

export function showPath(path: Path): string {
  const show = (part: string | number): string =>
    typeof part === "number" ? `[${part}]` : `.${/^[\w$-]{1,80}$/.test(part) ? part : quote(part)}`;
  return path.map(show).join("").replace(/^\./, "");
}

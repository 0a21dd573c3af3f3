import { NonRetryableError } from "./errors.ts";

/** One reason for which a schema refused a value. */
type Issue = {
  /** What is wrong with the value. */
  readonly message: string;
  /** The keys that lead to the part of the value that is wrong. */
  readonly path?: ReadonlyArray<PropertyKey | { key: PropertyKey }> | undefined;
};
/** The validated value, or the reasons for which it was refused. */
type ValidationResult<Output> =
  { readonly value: Output; readonly issues?: undefined } | { readonly issues: readonly Issue[] };

/**
 * A schema from Zod, Valibot, ArkType or any other library that follows https://standardschema.dev. Pawl accepts one
 * wherever it validates a value, such as a workflow's input or a signal's data.
 */
export interface StandardSchema<Input = unknown, Output = Input> {
  /** The validator and the types that the standard defines. */
  readonly "~standard": {
    readonly version: 1;
    readonly vendor: string;
    readonly validate: (value: unknown) => ValidationResult<Output> | Promise<ValidationResult<Output>>;
    readonly types?: { readonly input: Input; readonly output: Output } | undefined;
  };
}

/** Returns the schema's output for the value, or throws an error whose message begins with `what`. */
export async function validate(schema: StandardSchema | undefined, value: unknown, what: string): Promise<unknown> {
  if (!schema) return value;
  const result = await schema["~standard"].validate(value);
  if (!result.issues) return result.value;
  const problems = result.issues.map(({ message, path = [] }) => {
    const keys = Array.from(path, (part) => String(typeof part === "object" ? part.key : part));
    return keys.length === 0 ? message : `${keys.join(".")}: ${message}`;
  });
  throw new NonRetryableError(`${what} does not fit its schema: ${problems.join("; ")}`, { code: "INPUT_INVALID" });
}

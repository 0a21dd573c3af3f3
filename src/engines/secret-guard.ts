import { messageOf, PawlError } from "../base/errors.ts";
import type { SecretHistories } from "../process/secret-history.ts";
import type { Redaction } from "../process/supervisor/protocol.ts";
import type { Outcome, UnitControl, UnitRequest } from "../process/unit.ts";
import { OutputRedactor } from "../secrets/output.ts";
import { REDACTED, redactWith } from "../secrets/redactor.ts";
import type { Vault } from "../secrets/vault.ts";

interface SecretSources {
  vault: Vault;
  histories: SecretHistories;
}

/** Holds one attempt's variables, and redacts their secrets from its results. */
export class SecretGuard {
  readonly env: Record<string, string>;
  /** What the supervisor must redact from the output. */
  readonly redaction: Redaction;
  readonly #redactor: OutputRedactor;
  #supervisorHasReplaced = false;

  constructor({ vault, histories }: SecretSources, request: UnitRequest) {
    const { env, secrets, shared } = vault.open(request);
    this.env = env;
    this.redaction = { secrets, historyIn: histories.record(request.secrets?.root ?? request.runId, shared) };
    this.#redactor = new OutputRedactor(secrets);
  }

  readonly onRedacted = (): void => {
    this.#supervisorHasReplaced = true;
  };

  redact<T>(value: T): T {
    return redactWith(value, this.redaction.secrets, this.#redactor);
  }

  /**
   * Marks a result in which a secret was replaced, so that the author is told and the run does not act on the changed
   * value.
   */
  markChanged<T>(outcome: Outcome<T>, control: UnitControl): Outcome<T> {
    const hasReplaced = this.#supervisorHasReplaced || this.#redactor.hasReplaced;
    if (!outcome.ok || !hasReplaced || !JSON.stringify(outcome.value).includes(REDACTED)) return outcome;
    control.emit({ type: "notice", text: `A secret in its result was replaced by ${REDACTED}.` });
    return { ...outcome, isRedacted: true };
  }

  /** Redacts all that an engine gives back. The supervisor cannot do that alone, since parsing may join the parts of a secret. */
  async around<T>(control: UnitControl, work: (control: UnitControl) => Promise<Outcome<T>>): Promise<Outcome<T>> {
    const emit: UnitControl["emit"] = (event) =>
      control.emit("text" in event ? { ...event, text: this.redact(event.text) } : event);
    try {
      const outcome = await work({ ...control, emit });
      if (outcome.ok) return this.markChanged({ ...outcome, value: this.redact(outcome.value) }, control);
      return { ...outcome, message: this.redact(outcome.message), tail: this.redact(outcome.tail) };
    } catch (error) {
      const message = this.redact(messageOf(error));
      if (message === messageOf(error)) throw error;
      throw error instanceof PawlError ? new PawlError(error.code, message, { hint: error.hint }) : new Error(message);
    }
  }
}

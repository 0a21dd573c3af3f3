import { signal } from "@preact/signals";
import { type CommandOption, withOption } from "../../../base/command-option.ts";
import { call } from "./api.ts";

const option = signal<CommandOption | undefined>(undefined);

/** A server that does not answer is reported by the page's other requests. */
export function loadCommandOption(): void {
  call("commandOption", {}).then(
    (given) => (option.value = given ?? undefined),
    () => {},
  );
}

/** Makes the commands in a text of Pawl's own work on the database that `pawl ui --database` was given. */
export function forTerminal(text: string): string {
  return withOption(text, option.value);
}

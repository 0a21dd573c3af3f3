import { signal } from "@preact/signals";
import { type CommandOption, withOption } from "../../../base/command-option.ts";
import { call } from "./api.ts";

const option = signal<CommandOption | undefined>(undefined);

/** Loads the option. Errors are ignored here, since the page's other requests report a server that does not answer. */
export function loadCommandOption(): void {
  call("commandOption", {}).then(
    (given) => (option.value = given ?? undefined),
    () => {},
  );
}

/** Rewrites the commands in one of Pawl's own messages to use the database that `pawl ui --database` was given. */
export function forTerminal(text: string): string {
  return withOption(text, option.value);
}

/** An option that a user gave to one command, and that the commands which Pawl suggests next must have too. */
export interface CommandOption {
  /** The names of the commands that take it. */
  commands: string[];
  /** The option and its value, quoted for a shell. */
  words: string;
}

/** Adds the option to each `pawl <command>` in a text of Pawl's own. It goes first, since a command's end is not marked. */
export function withOption(text: string, option: CommandOption | undefined): string {
  if (!option) return text;
  return text.replace(/(?<![\w/.-])pawl ([a-z]+)(?![\w-])/g, (command, name) =>
    option.commands.includes(name) ? `${command} ${option.words}` : command,
  );
}

/** An option that the user gave to one command, and that Pawl must repeat in the commands that it suggests next. */
export interface CommandOption {
  /** The names of the commands that accept the option. */
  commands: string[];
  /** The option and its value, quoted for a shell. */
  words: string;
}

/**
 * Adds the option to each `pawl <command>` in a message. It goes right after the command's name, because nothing marks
 * where a command ends.
 */
export function withOption(text: string, option: CommandOption | undefined): string {
  if (!option) return text;
  return text.replace(/(?<![\w/.-])pawl ([a-z]+)(?![\w-])/g, (command, name) =>
    option.commands.includes(name) ? `${command} ${option.words}` : command,
  );
}

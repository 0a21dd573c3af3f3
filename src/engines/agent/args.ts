export function option(name: string, value: string | undefined): string[] {
  return value === undefined ? [] : [name, value];
}

function nameOf(arg: string): string {
  return arg.split("=")[0] as string;
}

export function hasOption(args: string[], names: string[]): boolean {
  return args.some((arg) => names.includes(nameOf(arg)));
}

/** Leaves out these options, and their values. */
export function withoutOptions(args: string[], names: string[]): string[] {
  let dropping = false;
  return args.filter((arg) => {
    if (arg.startsWith("-")) dropping = names.includes(nameOf(arg));
    return !dropping;
  });
}

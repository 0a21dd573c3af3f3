/** What follows `variable=` in a list of variables. */
export function markIn(environment: string, separator: string, variable: string): string | undefined {
  const name = `${separator}${variable}=`;
  const text = separator + environment;
  const at = text.indexOf(name);
  return at < 0 ? undefined : text.slice(at + name.length);
}

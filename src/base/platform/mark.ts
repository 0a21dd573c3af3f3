/** Returns everything after `variable=` in an environment block, including any later variables. */
export function markIn(environment: string, separator: string, variable: string): string | undefined {
  const name = `${separator}${variable}=`;
  const text = separator + environment;
  const at = text.indexOf(name);
  return at < 0 ? undefined : text.slice(at + name.length);
}

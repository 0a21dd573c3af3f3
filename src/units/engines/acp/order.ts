/** What the bridge reads from its stdin. It works in its own folder and environment. */
export interface Order {
  argv: string[];
  /** The commands that a unit may run, or null for a judge. */
  allow: string[] | null;
  model: string | undefined;
  prompt: string;
  session: string | undefined;
}

/** What the bridge reads from its stdin. It works in its own folder and environment. */
export interface BridgeRequest {
  argv: string[];
  /** The commands that a unit may run, or null for an agent that may only read. */
  allow: string[] | "all" | null;
  /** The folders outside the agent's own that it may read, and those that it may also write. */
  folders: { read: string[]; write: string[] };
  /** Pawl's state folder. */
  state: string;
  model: string | undefined;
  prompt: string;
  session: string | undefined;
}

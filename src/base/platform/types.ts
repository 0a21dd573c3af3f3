/** When a process started, and the letter that `ps` gives for its state. */
export interface ProcessStatus {
  started: string;
  state: string;
}

export interface ListedProcess {
  pid: number;
  parent: number;
  session: number;
  /** The environment that it started with, from the value of the variable that was asked for on. */
  mark: string | undefined;
}

/** What differs between operating systems. */
export interface Platform {
  /** Where the user's configuration and Pawl's state belong. */
  folders(home: string, env: Record<string, string | undefined>): { config: string; state: string };
  /** Equal for two processes that can each tell whether the other lives. */
  machine(): string;
  /** Nothing when no process has the pid. It throws when it cannot tell. */
  inspect(pid: number): ProcessStatus | undefined;
  /** Every process that may belong to a unit. */
  list(variable: string): ListedProcess[];
  /** Why no command or agent may be started here. */
  refusal?: { message: string; hint: string };
}

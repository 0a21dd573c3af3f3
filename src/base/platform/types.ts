/** When a process started, and the letter that `ps` gives for its state. */
export interface ProcessStatus {
  started: string;
  state: string;
}

export interface ListedProcess {
  pid: number;
  parent: number;
  session: number;
  /** The process's initial environment, cut to begin at the value of the requested variable. */
  mark: string | undefined;
}

/** The operations that differ between operating systems. */
export interface Platform {
  /** Returns the folders for the user's configuration and for Pawl's state. */
  folders(home: string, env: Record<string, string | undefined>): { config: string; state: string };
  /** Returns this machine's name. Two processes with the same machine name can check whether the other is alive. */
  machine(): string;
  /** Returns undefined if no process has the pid, and throws if it cannot tell. */
  inspect(pid: number): ProcessStatus | undefined;
  /** Lists every process that may belong to a unit. */
  list(variable: string): ListedProcess[];
  /** If set, this platform cannot start commands or agents, and this is the error to show. */
  refusal?: { message: string; hint: string };
}

/** The files that a rerun or a rewind puts back, by their paths from the top of the checkout. */
export interface Restored {
  files: string[];
  /** Paths that git ignores and that have changed since. No checkpoint holds them, so they stay as they are. */
  ignored: string[];
}

export interface Rewound extends Restored {
  run: string;
  /** The run made commits after the restored point. They stay, since Pawl never moves HEAD back. */
  keepsCommits?: true;
}

export interface TurnOptions {
  /** Called with the run that is being waited for. Without it, a folder that is in use is an error. */
  onWait?(holder: string): void;
  signal?: AbortSignal;
  shareFolder?: boolean;
}

export interface RewindOptions extends TurnOptions {
  step?: string;
  /** Reverses the latest rewind, or else the restore that a rerun made. */
  undo?: boolean;
}

/** The absolute folders that determine which bundles a caller has. */
export interface Roots {
  /** The top of the project. */
  project: string;
  /** Pawl's configuration folder, which is also the user's native bundle. */
  config: string;
  /** Pawl's state folder. */
  state: string;
  /** The home folder, where agents keep their own skills. */
  home: string;
}

export interface Bundle {
  name: string;
  root: string;
  origin: "project" | "user" | "added";
}

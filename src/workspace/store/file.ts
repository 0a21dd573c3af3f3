/** In the state folder. */
export const CHECKPOINTS_FILE = "checkpoints.db";

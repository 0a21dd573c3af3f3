/** The database's name in the state folder. It has its own module so that using the name does not load the store. */
export const CHECKPOINTS_FILE = "checkpoints.db";

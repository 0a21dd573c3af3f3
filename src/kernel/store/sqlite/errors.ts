import { dirname } from "node:path";
import { messageOf } from "../../../base/errors.ts";
import { DatabaseError } from "../driver.ts";

const KEPT = "Work that was already recorded is kept.";
const IN_A_SANDBOX =
  "Inside an agent's sandbox, allow that folder, as with Codex's --add-dir, or set PAWL_HOME to a folder that it may write.";
const RESTORE =
  "Restore it from a backup. Without one, move it away with its -wal and -shm files, and Pawl starts an empty one.";
const CHECK_PATH = "Check that this is the file that the application opens. If it is, restore it from a backup.";

// Errors are matched by SQLite's message, the only thing that every library passes on. The first match wins, because
// the message for a damaged schema quotes SQL.
const KNOWN_ERRORS: { pattern: RegExp; why?: string; hint: string }[] = [
  { pattern: /not a database/, why: "it is not a SQLite database, or its start is overwritten", hint: RESTORE },
  {
    pattern: /malformed|unsupported file format|no such (table|column)|has no column|UNIQUE constraint/,
    why: "it is damaged",
    hint: RESTORE,
  },
  {
    pattern: /already exists/,
    why: "a table that Pawl was about to make already exists",
    hint: "If that table is your own, give open() another tablePrefix. If not, restore the database from a backup.",
  },
  { pattern: /disk is full/, why: "its disk is full", hint: `Make room on that disk. ${KEPT}` },
  {
    pattern: /readonly database/,
    why: "it is read-only",
    hint: `Make it writable, with its folder and its -wal and -shm files. ${IN_A_SANDBOX} ${KEPT}`,
  },
  {
    pattern: /database is locked/,
    why: "another process keeps it locked",
    hint: `Let that process finish its transaction, or end it. ${KEPT}`,
  },
];

const OTHERWISE = {
  hint: `Check the disk's free space, and that the file and its folder can be written. ${IN_A_SANDBOX} ${KEPT}`,
};

export function noFileError(path: string): DatabaseError {
  const hint = "Name the file that the application gives to open(). A relative path starts from the current folder.";
  return new DatabaseError(path, undefined, { why: "there is no such file", hint });
}

export function noFolderError(path: string): DatabaseError {
  const hint = "Create that folder, or correct the path. A relative path starts from the current folder.";
  return new DatabaseError(path, undefined, { why: `there is no folder ${dirname(path)}`, hint });
}

export function sqliteFailure(database: string, cause: unknown, mustExist: boolean): DatabaseError {
  const known = KNOWN_ERRORS.find(({ pattern }) => pattern.test(messageOf(cause))) ?? OTHERWISE;
  // With `mustExist` Pawl does not create an empty database, so the usual hint would be wrong.
  const hint = mustExist && known.hint === RESTORE ? CHECK_PATH : known.hint;
  return new DatabaseError(database, cause, { ...known, hint });
}

import { readFileSync } from "node:fs";
import { PawlError } from "../../base/errors.ts";
import { sha256 } from "../../base/json.ts";
import type { SqliteDatabase } from "../../base/sqlite.ts";
import { quote } from "../../plan/words.ts";
import type { Roots } from "../bundles.ts";
import { orUndefined, saveFile } from "../disk.ts";
import { withFeedbackDb } from "../feedback-db.ts";
import { GLOBAL_SCOPE } from "./boosts.ts";
import { markConsidered, scopeOf } from "./votes.ts";

export interface Proposal {
  id: string;
  ref: string;
  path: string;
  status: "pending" | "accepted" | "rejected" | "reverted";
  summary: string;
  createdAt: string;
}

/** The whole file before and after, so that a change is applied exactly or not at all. */
export interface Edit {
  before: string;
  after: string;
  /** The ids of the votes that this edit answers. */
  votes: number[];
}

export type Decision = "accept" | "reject" | "revert";

const COLUMNS = "id, ref, path, status, summary, createdAt";

/**
 * Stores a proposal and returns its id. The same edit for the same votes gets the same id, and an edit that changes
 * nothing gets none.
 */
export function fileProposal(
  roots: Roots,
  about: Pick<Proposal, "ref" | "path" | "summary">,
  edit: Edit,
): string | undefined {
  const { ref, path, summary } = about;
  const texts = JSON.stringify(edit);
  const id = sha256(path + texts).slice(0, 12);
  return withFeedbackDb(roots, (db) => {
    markConsidered(db, edit.votes, true);
    if (edit.before === edit.after) return undefined;
    db.prepare(
      `INSERT OR IGNORE INTO proposals (${COLUMNS}, scope, texts) VALUES (?, ?, ?, 'pending', ?, ?, ?, ?)`,
    ).run(id, ref, path, summary, new Date().toISOString(), scopeOf(roots, ref), texts);
    return id;
  });
}

function selectProposals(roots: Roots, db: SqliteDatabase): Proposal[] {
  const query = `SELECT ${COLUMNS} FROM proposals WHERE scope IN (?, ?) ORDER BY rowid DESC`;
  return db.prepare(query).all(GLOBAL_SCOPE, roots.project) as Proposal[];
}

/** Lists the proposals, newest first. */
export function listProposals(roots: Roots): Proposal[] {
  return withFeedbackDb(roots, (db) => selectProposals(roots, db));
}

function selectProposal(roots: Roots, db: SqliteDatabase, prefix: string): [Proposal, Edit] {
  const [proposal, other] = selectProposals(roots, db).filter(({ id }) => prefix !== "" && id.startsWith(prefix));
  const hint = "See them with: pawl proposal list --all";
  if (!proposal) throw new PawlError("NOT_FOUND", `No proposal's id starts with ${quote(prefix)}`, { hint });
  if (other) throw new PawlError("PROPOSAL_AMBIGUOUS", `Several proposals' ids start with ${quote(prefix)}`, { hint });
  const [row] = db.prepare("SELECT texts FROM proposals WHERE id = ?").all(proposal.id) as [{ texts: string }];
  return [proposal, JSON.parse(row.texts)];
}

export function findProposal(roots: Roots, prefix: string): [Proposal, Edit] {
  return withFeedbackDb(roots, (db) => selectProposal(roots, db, prefix));
}

function holds(path: string, text: string): boolean {
  return orUndefined(() => readFileSync(path).equals(Buffer.from(text))) ?? false;
}

/**
 * Replaces a file's text. If it already has the new text, an earlier command wrote it and was killed before it could
 * record that.
 */
function swap(path: string, from: string, to: string, since: string, hint: string): void {
  if (holds(path, from)) saveFile(path, to);
  else if (!holds(path, to)) throw new PawlError("PROPOSAL_STALE", `${path} has changed since ${since}`, { hint });
}

const TRANSITIONS: Record<Decision, { from: Proposal["status"][]; to: Proposal["status"] }> = {
  accept: { from: ["pending", "rejected", "reverted"], to: "accepted" },
  reject: { from: ["pending"], to: "rejected" },
  revert: { from: ["accepted"], to: "reverted" },
};

export function decide(roots: Roots, prefix: string, decision: Decision): Proposal {
  return withFeedbackDb(roots, (db) => {
    const [proposal, { before, after, votes }] = selectProposal(roots, db, prefix);
    const { id, path, status } = proposal;
    const { from, to } = TRANSITIONS[decision];
    if (status === to) return proposal;
    if (!from.includes(status)) {
      const hint = status === "accepted" ? `Undo it with: pawl proposal revert ${id}` : undefined;
      throw new PawlError("PROPOSAL_DECIDED", `Proposal ${id} is ${status}, so it cannot be ${to}`, { hint });
    }
    if (decision === "accept") {
      swap(path, before, after, `proposal ${id} was made`, `Get a new one: pawl proposal reject ${id} && pawl improve`);
    } else if (decision === "revert") {
      swap(path, after, before, `proposal ${id} was accepted`, `Undo it by hand, from: pawl proposal diff ${id}`);
    } else if (!holds(path, before)) {
      // The file has changed, so the proposal was outdated and not declined. Its feedback still needs an answer.
      markConsidered(db, votes, false);
    }
    db.prepare("UPDATE proposals SET status = ? WHERE id = ?").run(to, id);
    return { ...proposal, status: to };
  });
}

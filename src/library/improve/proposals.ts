import { readFileSync } from "node:fs";
import { PawlError } from "../../base/errors.ts";
import { sha256 } from "../../base/json.ts";
import type { SqliteDatabase } from "../../base/sqlite.ts";
import { quote } from "../../plan/words.ts";
import type { Places } from "../bundles.ts";
import { orNothing, saveFile } from "../disk.ts";
import { withLedger } from "../ledger.ts";
import { EVERYWHERE } from "./boosts.ts";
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
  /** The votes that it answers. */
  votes: number[];
}

export type Decision = "accept" | "reject" | "revert";

const COLUMNS = "id, ref, path, status, summary, createdAt";

/** Filing the same edit for the same votes again gives the same proposal. One that changes nothing gives none. */
export function fileProposal(
  places: Places,
  about: Pick<Proposal, "ref" | "path" | "summary">,
  edit: Edit,
): string | undefined {
  const { ref, path, summary } = about;
  const texts = JSON.stringify(edit);
  const id = sha256(path + texts).slice(0, 12);
  return withLedger(places, (ledger) => {
    markConsidered(ledger, edit.votes, true);
    if (edit.before === edit.after) return undefined;
    ledger
      .prepare(`INSERT OR IGNORE INTO proposals (${COLUMNS}, scope, texts) VALUES (?, ?, ?, 'pending', ?, ?, ?, ?)`)
      .run(id, ref, path, summary, new Date().toISOString(), scopeOf(places, ref), texts);
    return id;
  });
}

function listed(places: Places, ledger: SqliteDatabase): Proposal[] {
  const query = `SELECT ${COLUMNS} FROM proposals WHERE scope IN (?, ?) ORDER BY rowid DESC`;
  return ledger.prepare(query).all(EVERYWHERE, places.project) as Proposal[];
}

/** Newest first. */
export function listProposals(places: Places): Proposal[] {
  return withLedger(places, (ledger) => listed(places, ledger));
}

function found(places: Places, ledger: SqliteDatabase, prefix: string): [Proposal, Edit] {
  const [proposal, other] = listed(places, ledger).filter(({ id }) => prefix !== "" && id.startsWith(prefix));
  const hint = "See them with: pawl proposal list --all";
  if (!proposal) throw new PawlError("NOT_FOUND", `No proposal's id starts with ${quote(prefix)}`, { hint });
  if (other) throw new PawlError("PROPOSAL_AMBIGUOUS", `Several proposals' ids start with ${quote(prefix)}`, { hint });
  const [row] = ledger.prepare("SELECT texts FROM proposals WHERE id = ?").all(proposal.id) as [{ texts: string }];
  return [proposal, JSON.parse(row.texts)];
}

export function findProposal(places: Places, prefix: string): [Proposal, Edit] {
  return withLedger(places, (ledger) => found(places, ledger, prefix));
}

function holds(path: string, text: string): boolean {
  return orNothing(() => readFileSync(path).equals(Buffer.from(text))) ?? false;
}

/** A file that already has the new text was written by a command that was killed before it could say so. */
function swap(path: string, from: string, to: string, since: string, hint: string): void {
  if (holds(path, from)) saveFile(path, to);
  else if (!holds(path, to)) throw new PawlError("PROPOSAL_STALE", `${path} has changed since ${since}`, { hint });
}

const MOVES: Record<Decision, { from: Proposal["status"][]; to: Proposal["status"] }> = {
  accept: { from: ["pending", "rejected", "reverted"], to: "accepted" },
  reject: { from: ["pending"], to: "rejected" },
  revert: { from: ["accepted"], to: "reverted" },
};

export function decide(places: Places, prefix: string, decision: Decision): Proposal {
  return withLedger(places, (ledger) => {
    const [proposal, { before, after, votes }] = found(places, ledger, prefix);
    const { id, path, status } = proposal;
    const { from, to } = MOVES[decision];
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
      // It was overtaken, not turned down, so its feedback is still to be answered.
      markConsidered(ledger, votes, false);
    }
    ledger.prepare("UPDATE proposals SET status = ? WHERE id = ?").run(to, id);
    return { ...proposal, status: to };
  });
}

import type { SqliteDatabase } from "../../base/sqlite.ts";
import type { Roots } from "../bundles.ts";
import { saveFile } from "../disk.ts";
import { withFeedbackDb } from "../feedback-db.ts";
import { parseRef } from "../refs.ts";
import { lockedBundles } from "../share/added.ts";
import { BUILT_IN } from "../share/lock.ts";
import { type Boosts, boostsPath, GLOBAL_SCOPE } from "./boosts.ts";

export interface Vote {
  /** The full ref, with its bundle. */
  ref: string;
  /** The weight is from -1 to 1. */
  weight: number;
  /** What was wrong, or could be better. */
  reasons: string[];
  /** A run has one vote on an asset, which it may change. Votes by a person or an agent are each counted separately. */
  run?: string;
}

/**
 * Each asset starts as if it had this many votes of 0, so that one vote moves it only a little and its boost never
 * reaches 1.
 */
const PRIOR_VOTES = 2;

/** `project//skills/x` is a different file in each project, and so is any asset of a bundle that a project added. */
export function scopeOf(roots: Roots, ref: string): string {
  const { bundle } = parseRef(ref);
  const isUsers = lockedBundles(roots).some(({ name, scope }) => name === bundle && scope === "user");
  return isUsers || bundle === "user" || bundle === BUILT_IN ? GLOBAL_SCOPE : roots.project;
}

function publishBoosts(roots: Roots, db: SqliteDatabase): void {
  const sums = db
    .prepare(
      `SELECT scope, ref, SUM(weight) / (SUM(ABS(weight)) + ${PRIOR_VOTES}) AS boost FROM votes GROUP BY scope, ref`,
    )
    .all() as { scope: string; ref: string; boost: number }[];
  const boosts: Boosts = {};
  for (const { scope, ref, boost } of sums) {
    boosts[scope] ??= {};
    boosts[scope][ref] = boost;
  }
  saveFile(boostsPath(roots), JSON.stringify(boosts));
}

export function castVotes(roots: Roots, votes: Vote[]): void {
  withFeedbackDb(roots, (db) => {
    const upsert = db.prepare(`
      INSERT INTO votes (scope, ref, run, weight, reasons) VALUES (?, ?, ?, ?, ?)
      ON CONFLICT (scope, ref, run) DO UPDATE SET weight = excluded.weight, reasons = excluded.reasons,
        considered = considered AND reasons = excluded.reasons`);
    for (const { ref, run = null, weight, reasons } of votes) {
      upsert.run(scopeOf(roots, ref), ref, run, weight, JSON.stringify(reasons));
    }
    publishBoosts(roots, db);
  });
}

export interface FeedbackEntry {
  id: number;
  ref: string;
  run: string | null;
  weight: number;
  reasons: string[];
}

/**
 * Returns the votes with reasons that no model has considered yet, newest first. Assets with a pending proposal are
 * left out.
 */
export function unansweredFeedback(roots: Roots): FeedbackEntry[] {
  const query = `
    SELECT id, ref, run, weight, reasons FROM votes WHERE scope IN (?, ?) AND NOT considered AND reasons != '[]'
      AND (scope, ref) NOT IN (SELECT scope, ref FROM proposals WHERE status = 'pending') ORDER BY id DESC`;
  const rows = withFeedbackDb(roots, (db) => db.prepare(query).all(GLOBAL_SCOPE, roots.project));
  return (rows as (FeedbackEntry & { reasons: string })[]).map((row) => ({ ...row, reasons: JSON.parse(row.reasons) }));
}

export function markConsidered(db: SqliteDatabase, ids: number[], considered: boolean): void {
  db.prepare("UPDATE votes SET considered = ? WHERE id IN (SELECT value FROM json_each(?))").run(
    Number(considered),
    JSON.stringify(ids),
  );
}

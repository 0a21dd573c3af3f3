// The first and last steps of skills/workflows/improve.md. Between them a model writes drafts, but it cannot choose
// which file changes.
import { readFileSync } from "node:fs";
import { PawlError } from "../../../base/errors.ts";
import type { Caller } from "../../../project/files.ts";
import type { Roots } from "../../bundles.ts";
import { type Asset, Catalog } from "../../catalog.ts";
import { orUndefined } from "../../disk.ts";
import { fileProposal } from "../../improve/proposals.ts";
import { type FeedbackEntry, unansweredFeedback } from "../../improve/votes.ts";
import { isPrivate } from "../../refs.ts";
import { lockedBundles } from "../../share/added.ts";
import { sourceOf } from "../../share/sync.ts";
import { rootsOf } from "../roots.ts";
import { knownSecrets, secretIn } from "../secrets.ts";

/** The text is limited because a model has to write out the whole file again. */
const MAX_TEXT_LENGTH = 64 * 1024;
const MAX_FEEDBACK_ENTRIES = 20;
const BOM = "\ufeff";

export interface AssetFeedback {
  ref: string;
  text: string;
  feedback: { from: string; said: string[] }[];
  votes: number[];
}

export interface GatheredFeedback {
  assets: AssetFeedback[];
  /** The assets that have feedback which Pawl cannot act on. */
  skipped: { ref: string; why: string }[];
}

/** If the asset is a copy that `sync` made, the edit belongs in the original. */
function assetToEdit(catalog: Catalog, ref: string): Asset | undefined {
  const asset = orUndefined(() => catalog.lookUp(ref));
  return asset && sourceOf(asset, catalog);
}

/** Returns the asset's text, if a proposal may change it. */
function editable(roots: Roots, asset: Asset | undefined): { text: string } | { why: string } {
  if (!asset) return { why: "it is gone" };
  const { bundle, type, path } = asset;
  if (isPrivate(type)) return { why: "its content is private" };
  const isFolder = lockedBundles(roots).some(({ name, pin }) => name === bundle.name && !pin);
  if (bundle.origin === "added" && !isFolder) return { why: "it is pinned, and can be changed only at its source" };
  const text = orUndefined(() => new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(readFileSync(path)));
  return text !== undefined && text.length <= MAX_TEXT_LENGTH
    ? { text }
    : { why: "it is not UTF-8 text of at most 64 KiB" };
}

function feedbackOf({ run, weight, reasons }: FeedbackEntry): AssetFeedback["feedback"][number] {
  const from = run
    ? "a gate that rejected work done with it"
    : `a user whom it ${weight > 0 ? "helped" : "did not help"}`;
  return { from, said: reasons };
}

/** Returns the assets whose feedback is still to be answered: all of them, or those among `refs`. */
export async function gather(caller: Caller, refs: string[]): Promise<GatheredFeedback> {
  const roots = rootsOf(caller);
  const catalog = new Catalog(roots);
  const wanted = refs.map((ref) => catalog.find(ref).ref);
  const isWanted = ({ ref }: FeedbackEntry): boolean =>
    wanted.includes(orUndefined(() => catalog.lookUp(ref))?.ref ?? ref);
  const open = unansweredFeedback(roots).filter((entry) => wanted.length === 0 || isWanted(entry));
  const gathered: GatheredFeedback = { assets: [], skipped: [] };
  const secrets = knownSecrets(caller);
  for (const ref of new Set(open.map((entry) => entry.ref))) {
    const asset = assetToEdit(catalog, ref);
    let found = editable(roots, asset);
    // The run would redact the secret from the text, so a draft made from it could never match the file.
    const secret = asset && "text" in found && (await secretIn(asset.path, secrets));
    if (secret) found = { why: `it holds the value of ${secret}, which Pawl redacts` };
    const entries = open.filter((entry) => entry.ref === ref).slice(0, MAX_FEEDBACK_ENTRIES);
    if ("why" in found) gathered.skipped.push({ ref, ...found });
    else gathered.assets.push({ ref, ...found, feedback: entries.map(feedbackOf), votes: entries.map(({ id }) => id) });
  }
  return gathered;
}

/**
 * Restores the file's byte order mark, CRLF and final newline. Models drop them, which would hide the real change in
 * the diff.
 */
function inStyleOf(before: string, draft: string): string {
  const body = draft
    .replace(BOM, "")
    .replaceAll("\r\n", "\n")
    .trimEnd()
    .replaceAll("\n", before.includes("\r\n") ? "\r\n" : "\n");
  return (before.startsWith(BOM) ? BOM : "") + body + before.slice(before.trimEnd().length);
}

export interface Draft {
  summary: string;
  text: string;
}

/** Stores each draft as a proposal, and returns their ids. A draft is null where the model failed. */
export function fileDrafts(caller: Caller, subjects: AssetFeedback[], drafts: (Draft | null)[]): string[] {
  const roots = rootsOf(caller);
  const catalog = new Catalog(roots);
  if (subjects.length !== drafts.length) throw new PawlError("USAGE", "There must be one draft for each asset");
  return subjects.flatMap(({ ref, text: before, votes }, index) => {
    const [draft, asset] = [drafts[index], assetToEdit(catalog, ref)];
    if (!draft || !asset || "why" in editable(roots, asset)) return [];
    const after = draft.text.trim() === "" ? before : inStyleOf(before, draft.text);
    return fileProposal(roots, { ref, path: asset.path, summary: draft.summary }, { before, after, votes }) ?? [];
  });
}

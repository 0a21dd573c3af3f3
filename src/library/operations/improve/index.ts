import type { Caller } from "../../../project/files.ts";
import type { Decision, Proposal } from "../../improve/proposals.ts";
import type { AssetFeedback, Draft, GatheredFeedback } from "./drafts.ts";
import type { NoteOptions } from "./notes.ts";

export interface ImproveOperations {
  remember(text: string, options: NoteOptions): Promise<{ ref: string; path: string }>;
  feedback(ref: string, helpful: boolean, reason?: string): Promise<{ ref: string; boost: number }>;
  gatherFeedback(refs: string[]): Promise<GatheredFeedback>;
  fileDrafts(subjects: AssetFeedback[], drafts: (Draft | null)[]): Promise<string[]>;
  proposals(all: boolean): Promise<Proposal[]>;
  proposalDiff(prefix: string): Promise<Proposal & { diff: string }>;
  decideProposal(prefix: string, decision: Decision): Promise<Proposal>;
}

export function improveOperations(caller: Caller): ImproveOperations {
  return {
    remember: async (text, how) => (await import("./notes.ts")).remember(caller, text, how),
    feedback: async (ref, helpful, reason) => (await import("./notes.ts")).feedback(caller, ref, helpful, reason),
    gatherFeedback: async (refs) => (await import("./drafts.ts")).gather(caller, refs),
    fileDrafts: async (subjects, drafts) => (await import("./drafts.ts")).fileDrafts(caller, subjects, drafts),
    proposals: async (all) => (await import("./proposals.ts")).list(caller, all),
    proposalDiff: async (prefix) => (await import("./proposals.ts")).diff(caller, prefix),
    decideProposal: async (prefix, decision) =>
      (await import("./proposals.ts")).decideProposal(caller, prefix, decision),
  };
}

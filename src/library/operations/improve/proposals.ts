import { type Caller, labelOf } from "../../../project/files.ts";
import { diffOf } from "../../diff.ts";
import { type Decision, decide, findProposal, listProposals, type Proposal } from "../../improve/proposals.ts";
import { rootsOf } from "../roots.ts";

export function list(caller: Caller, all: boolean): Proposal[] {
  return listProposals(rootsOf(caller)).filter(({ status }) => all || status === "pending");
}

export function diff(caller: Caller, prefix: string): Proposal & { diff: string } {
  const roots = rootsOf(caller);
  const [proposal, { before, after }] = findProposal(roots, prefix);
  return { ...proposal, diff: diffOf(labelOf(proposal.path, roots.project).replace(/^\//, ""), before, after) };
}

export function decideProposal(caller: Caller, prefix: string, decision: Decision): Proposal {
  return decide(rootsOf(caller), prefix, decision);
}

import { type Caller, labelOf } from "../../../project/files.ts";
import { diffOf } from "../../diff.ts";
import { type Decision, decide, findProposal, listProposals, type Proposal } from "../../improve/proposals.ts";
import { placesOf } from "../places.ts";

export function list(caller: Caller, all: boolean): Proposal[] {
  return listProposals(placesOf(caller)).filter(({ status }) => all || status === "pending");
}

export function diff(caller: Caller, prefix: string): Proposal & { diff: string } {
  const places = placesOf(caller);
  const [proposal, { before, after }] = findProposal(places, prefix);
  return { ...proposal, diff: diffOf(labelOf(proposal.path, places.project).replace(/^\//, ""), before, after) };
}

export function settle(caller: Caller, prefix: string, decision: Decision): Proposal {
  return decide(placesOf(caller), prefix, decision);
}

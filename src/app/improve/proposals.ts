import { diffOf } from "../../library/diff.ts";
import { type Decision, decide, findProposal, listProposals, type Proposal } from "../../library/improve/proposals.ts";
import { placesOf } from "../library/places.ts";
import { type Caller, labelOf } from "../sources/files.ts";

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

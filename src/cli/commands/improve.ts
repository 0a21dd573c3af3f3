import { readFileSync } from "node:fs";
import { relative } from "node:path";
import { PawlError } from "../../base/errors.ts";
import type { App } from "../../runs/index.ts";
import { type Context, EXIT, printJson, respond, textFrom } from "../context.ts";
import { CLI_PATH } from "../install.ts";
import { bold, diffLines, dim, type Line, table } from "../text.ts";

type Proposal = Awaited<ReturnType<App["decideProposal"]>>;

export async function remember(
  context: Context,
  words: string[],
  { tag, ...options }: { name?: string; tag?: string[]; user?: true },
): Promise<number> {
  const note = await context.app.remember(await textFrom(words), { tags: tag, ...options });
  respond(context, note, () => [["Saved ", bold(note.ref), dim(` in ${relative(context.cwd, note.path)}`)]]);
  return EXIT.ok;
}

export async function feedback(
  context: Context,
  ref: string,
  { positive, negative, reason }: { positive?: true; negative?: true; reason?: string },
): Promise<number> {
  if (!positive && !negative) {
    throw new PawlError("USAGE", "Say whether the asset helped", { hint: "Add --positive or --negative." });
  }
  const noted = await context.app.feedback(ref, positive === true, reason);
  respond(context, noted, () => [
    ["Noted for ", bold(noted.ref), `, which stands at ${noted.boost.toFixed(2)} on a scale of -1 to 1.`],
  ]);
  return EXIT.ok;
}

function proposalLines(proposals: Proposal[]): Line[] {
  if (proposals.length === 0) return [["No proposal is pending."]];
  return table(proposals.map(({ id, status, ref, summary }) => [bold(id), status, ref, dim(summary)]));
}

export async function improve(
  context: Context,
  refs: string[],
  options: { engine?: string; detach?: true },
): Promise<number> {
  const { app, err } = context;
  if (options.engine === "driver") {
    throw new PawlError(
      "USAGE",
      "The driver cannot draft proposals, since Pawl cannot keep it from editing the files",
      {
        hint: "Give --engine an agent or a model API. See which there are with: pawl doctor",
      },
    );
  }
  const { assets, skipped } = await app.gatherFeedback(refs);
  err.print(skipped.map(({ ref, why }) => [dim(`Skipped ${ref}: ${why}.`)]));
  if (assets.length === 0) {
    respond(context, null, () => [
      ["There is no new feedback to act on. Give some with: ", bold("pawl feedback <ref> --negative -m <why>")],
    ]);
    return EXIT.ok;
  }
  const param = [`pawl=${CLI_PATH}`, `refs=${JSON.stringify(refs)}`];
  const code = await (await import("./run.ts")).run(context, "pawl//workflows/improve", [], { ...options, param });
  if (code !== EXIT.ok || options.detach) return code;
  const pending = await app.proposals(false);
  err.print([
    ...proposalLines(pending),
    ...(pending[0] ? [[dim("No file has changed. Read one with: "), `pawl proposal diff ${pending[0].id}`]] : []),
  ]);
  return code;
}

export async function gather(context: Context, contextFile: string): Promise<number> {
  const { params } = JSON.parse(readFileSync(contextFile, "utf8"));
  printJson(context, (await context.app.gatherFeedback(params.refs)).assets);
  return EXIT.ok;
}

export async function file(context: Context, contextFile: string): Promise<number> {
  const { inputs } = JSON.parse(readFileSync(contextFile, "utf8"));
  printJson(context, await context.app.fileDrafts(inputs["steps.gather.output"], inputs["steps.draft.output"]));
  return EXIT.ok;
}

export async function list(context: Context, { all }: { all?: true }): Promise<number> {
  const proposals = await context.app.proposals(all === true);
  respond(context, proposals, () => proposalLines(proposals));
  return EXIT.ok;
}

export async function diff(context: Context, id: string): Promise<number> {
  const proposal = await context.app.proposalDiff(id);
  if (context.json || context.out.stream.isTTY)
    respond(context, proposal, () => [...proposalLines([proposal]), ...diffLines(proposal.diff)]);
  else context.out.write(proposal.diff);
  return EXIT.ok;
}

export async function decide(
  context: Context,
  id: string,
  decision: Parameters<App["decideProposal"]>[1],
): Promise<number> {
  const proposal = await context.app.decideProposal(id, decision);
  respond(context, proposal, () => [
    [`Proposal ${proposal.id} for ${relative(context.cwd, proposal.path)} is ${proposal.status}.`],
  ]);
  return EXIT.ok;
}

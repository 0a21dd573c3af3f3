import { Option } from "commander";
import type { Context } from "../context.ts";
import { DETACH, type Declare, ENGINE, type Finish, JSON_OPTION, repeated } from "./shared.ts";

const improving = (): Promise<typeof import("../commands/improve.ts")> => import("../commands/improve.ts");

const ID = "any unique prefix of a proposal's id";
const DECISIONS = [
  ["accept", "Apply it, unless the file has changed since it was made"],
  ["reject", "Turn it down"],
  ["revert", "Undo it, unless the file has changed since it was accepted"],
] as const;

export function declareImproving(declare: Declare, finish: Finish, context: Context): void {
  declare(
    "remember",
    "Save a note that search finds",
    'remember "Staging deploys need the VPN" --tag deploy',
    "remember - < notes.md",
  )
    .argument("<text...>", "the note, or - to read it from stdin")
    .option("--name <name>", "its name in memories/ (default: its first words)")
    .option("--tag <tag>", "a word to find it by; repeat it", repeated)
    .option("--user", "keep it for all of your projects, and not in this one")
    .action(async (words, options) => finish((await improving()).remember(context, words, options)));

  declare(
    "feedback",
    "Say whether an asset helped, which moves its rank",
    "feedback skills/review --positive",
    'feedback skills/review --negative -m "It skips the tests"',
  )
    .argument("<ref>", "the asset")
    .addOption(new Option("--positive", "it helped").conflicts("negative"))
    .option("--negative", "it did not")
    .option("-m, --reason <text>", "what should change, for pawl improve")
    .action(async (ref, options) => finish((await improving()).feedback(context, ref, options)));

  declare("improve", "Have a model turn feedback into proposals", "improve", "improve skills/review --engine local")
    .argument("[refs...]", "only these assets (default: all that have new feedback)")
    .option("--engine <name>", ENGINE)
    .option("--detach", DETACH)
    .action(async (refs, options) => finish((await improving()).improve(context, refs, options)));

  const proposal = declare(
    "proposal",
    "List, read, accept, reject or revert proposals",
    "proposal list",
    "proposal diff 9c1e",
    "proposal accept 9c1e",
  );
  const verb = (name: string, summary: string): typeof proposal =>
    proposal
      .command(name)
      .description(summary)
      .option(...JSON_OPTION);
  proposal.action(async () => finish((await improving()).list(context, {})));
  verb("list", "List those that are pending")
    .option("--all", "and those that were decided")
    .action(async (options) => finish((await improving()).list(context, options)));
  verb("diff", "Show what it would change")
    .argument("<id>", ID)
    .action(async (id) => finish((await improving()).diff(context, id)));
  for (const [decision, summary] of DECISIONS) {
    verb(decision, summary)
      .argument("<id>", ID)
      .action(async (id) => finish((await improving()).decide(context, id, decision)));
  }
  // These hidden commands are the first and the last step of the workflow that `improve` runs.
  for (const step of ["gather", "file"] as const) {
    proposal
      .command(`${step} <context>`, { hidden: true })
      .action(async (path) => finish((await improving())[step](context, path)));
  }
}

import { InvalidArgumentError, Option } from "commander";
import { FAILURE_REASONS } from "../../runs/index.ts";
import type { Context } from "../context.ts";
import { DETACH, type Declare, type Finish, LATEST, RUN } from "./shared.ts";

const approvals = (): Promise<typeof import("../commands/approvals.ts")> => import("../commands/approvals.ts");
const driver = (): Promise<typeof import("../commands/driver.ts")> => import("../commands/driver.ts");
const agents = (): Promise<typeof import("../commands/agents.ts")> => import("../commands/agents.ts");

const AGENT = "a step id, an item, or one unit such as 'implement[2]'";
const QUESTION = "a step id, an item, or a question's name; needed when several are open";

function amount(form: RegExp, what: string): (text: string) => number {
  return (text) => {
    if (form.test(text)) return Number(text);
    throw new InvalidArgumentError(`It must be ${what}.`);
  };
}

export function declareAnswering(declare: Declare, finish: Finish, context: Context): void {
  declare("questions", "Show what waits for an approval or an answer", "questions", "questions 4f2a fix")
    .argument("[run]", LATEST)
    .argument("[step]", "a step id, an item, or a question's name")
    .action(async (run, step) => finish((await approvals()).questions(context, run, step)));

  declare("approve", "Approve a result, and continue the run", "approve 4f2a", "approve 4f2a 'review[2]'")
    .argument("<run>", RUN)
    .argument("[step]", QUESTION)
    .option("-m, --message <remark>", "a remark, which the next step is given")
    .option("--detach", DETACH)
    .action(async (run, step, options) =>
      finish((await approvals()).verdict(context, run, step, { approved: true, reason: options.message }, options)),
    );

  declare("reject", "Send a result back for another try", "reject 4f2a fix -m 'Keep the old flag working'")
    .argument("<run>", RUN)
    .argument("[step]", QUESTION)
    .requiredOption("-m, --message <why>", "the reason, which the next try is given")
    .option("--detach", DETACH)
    .action(async (run, step, options) =>
      finish((await approvals()).verdict(context, run, step, { approved: false, reason: options.message }, options)),
    );

  declare(
    "answer",
    "Answer a question, and continue the run",
    "answer 4f2a 'Keep the old flag'",
    "answer 4f2a database postgres",
    "answer 4f2a - < notes.txt",
  )
    .usage("<run> [step] <text> [options]")
    .argument("<run>", RUN)
    .argument("<step>", `${QUESTION}, and may otherwise be left out`)
    .argument("[text]", "the answer, or - to read it from stdin")
    .option("--detach", DETACH)
    .action(async (run, first, second, options) =>
      finish((await approvals()).reply(context, run, second === undefined ? [first] : [first, second], options)),
    );

  declare("tell", "Give a working agent a message", "tell 4f2a fix 'The bug is in the lexer'")
    .argument("<run>", RUN)
    .argument("<unit>", AGENT)
    .argument("<text>", "the message, or - to read it from stdin")
    .action(async (run, unit, text) => finish((await agents()).tell(context, run, unit, text)));

  declare("attach", "Stop an agent, and open its conversation in its own interface", "attach 4f2a 'implement[2]'")
    .argument("<run>", RUN)
    .argument("<unit>", AGENT)
    .action(async (run, unit) => finish((await agents()).attach(context, run, unit)));

  declare("brief", "List the units that are ready for the calling agent", "brief", "brief 4f2a --json")
    .argument("[run]", LATEST)
    .argument("[unit]", "only this unit")
    .action(async (run, unit) => finish((await driver()).brief(context, run, unit)));

  declare(
    "report",
    "Give a unit's result, and wait for the next units",
    "report 4f2a plan --result 'Split the parser first.'",
    "report 4f2a 'review[0]' --tokens 5200 < review.json",
    "report 4f2a fix --fail 'The tests need a database'",
  )
    .argument("<run>", RUN)
    .argument("<unit>", "as `pawl brief` names it")
    .addOption(new Option("--result <text>", "the result (default: read from stdin)").conflicts(["file", "fail"]))
    .addOption(new Option("--file <path>", "read the result from a file").conflicts("fail"))
    .option("--fail <why>", "the unit could not be done")
    .addOption(new Option("--reason <reason>", "with --fail, for retry.on").choices(FAILURE_REASONS))
    .option("--tokens <n>", "the tokens that it took", amount(/^\d{1,15}$/, "a whole number"))
    .option("--cost-usd <dollars>", "what it cost", amount(/^\d{0,9}\.?\d{1,20}$/, "a number of dollars"))
    .action(async (run, unit, options) => finish((await driver()).report(context, run, unit, options)));
}

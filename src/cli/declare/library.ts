import type { Context } from "../context.ts";
import { type Declare, type Finish, positiveInteger } from "./shared.ts";

const library = (): Promise<typeof import("../commands/library.ts")> => import("../commands/library.ts");

export function declareLibrary(declare: Declare, finish: Finish, context: Context): void {
  declare("search", "Find skills, commands, workflows and notes", "search code review", "search deploy --type script")
    .argument("<query...>", "keywords, or a whole task; - reads it from stdin")
    .option("-t, --type <type>", "only assets of this type, such as skill or workflow")
    .option("-n, --limit <n>", "how many to show (default: 10)", positiveInteger)
    .action(async (words, options) => finish((await library()).search(context, words, options)));

  declare("curate", "Pick and load the assets for a task", 'curate "add rate limiting to the API" --tokens 2000')
    .argument("<task...>", "what is to be done; - reads it from stdin")
    .option("--tokens <n>", "the most that the answer may take (default: 4000)", positiveInteger)
    .action(async (words, options) => finish((await library()).curate(context, words, options)));

  declare("show", "Print an asset, or one section of it", "show skills/code-review", "show team//knowledge/api#auth")
    .argument("<ref>", "[bundle//]folder/name[#heading]")
    .action(async (ref) => finish((await library()).show(context, ref)));
}

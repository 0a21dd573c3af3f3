import type { Context } from "../context.ts";
import { type Declare, type Finish, JSON_OPTION, positiveInteger } from "./shared.ts";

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

  const embeddings = declare(
    "embeddings",
    "Let search match by meaning too, with a small local model",
    "embeddings enable",
    "embeddings enable ~/models/all-MiniLM-L6-v2",
    "embeddings disable",
  ).action(async () => finish((await library()).embeddingsStatus(context)));
  const verb = (name: string, summary: string): typeof embeddings =>
    embeddings
      .command(name)
      .description(summary)
      .option(...JSON_OPTION);
  verb("enable", "Download the model once (91 MB), and embed this project's assets")
    .argument("[folder]", "take model.safetensors and tokenizer.json from here, and not from Hugging Face")
    .action(async (folder) => finish((await library()).enableEmbeddings(context, folder)));
  verb("disable", "Remove the model and its vectors").action(async () =>
    finish((await library()).disableEmbeddings(context)),
  );
  verb("status", "Say whether the model is in use").action(async () =>
    finish((await library()).embeddingsStatus(context)),
  );
}

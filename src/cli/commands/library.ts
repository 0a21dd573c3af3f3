import { dirname } from "node:path";
import type { SearchOptions } from "../../library/operations/assets.ts";
import type { EmbeddingsStatus } from "../../library/operations/embeddings.ts";
import type { Hit } from "../../runs/index.ts";
import { type Context, EXIT, printJson, printText, respond, textFrom } from "../context.ts";
import { progressBar } from "../progress-bar.ts";
import { bold, count, dim, type Line, shellWord, toned } from "../text.ts";

const MOST_LISTED = 40;

function hitLines({ ref, tokens, description }: Pick<Hit, "ref" | "tokens" | "description">): Line[] {
  return [[bold(ref), dim(`  ${count(tokens, "token")}`)], ...(description ? [["  ", description]] : [])];
}

function listLines(label: string, items: string[]): Line[] {
  const more = items.length > MOST_LISTED ? `, and ${items.length - MOST_LISTED} more` : "";
  return items.length > 0 ? [[dim(`  ${label}: `), items.slice(0, MOST_LISTED).join(", "), more]] : [];
}

async function warnOfMissing({ app, err }: Context): Promise<void> {
  const names = await app.missingBundles();
  if (names.length > 0) err.print([[`Not searched: ${names.join(", ")}. Fetch with: `, bold("pawl install")]]);
}

function listenersOf({ err }: Context): Pick<SearchOptions, "onProgress" | "onNotice"> {
  const onNotice = (notice: string, isNew: boolean): void => {
    if (isNew) err.print([[toned("yellow", notice)]]);
  };
  return { onProgress: progressBar(err), onNotice };
}

export async function search(
  context: Context,
  words: string[],
  options: { type?: string; limit?: number },
): Promise<number> {
  const hits = await context.app.search(await textFrom(words), { ...options, ...listenersOf(context) });
  await warnOfMissing(context);
  respond(context, hits, () => hits.flatMap(hitLines));
  if (!context.json) {
    context.err.print([hits[0] ? [dim(`Load one with: pawl show ${shellWord(hits[0].ref)}`)] : ["Nothing matches."]]);
  }
  return EXIT.ok;
}

export async function curate(context: Context, words: string[], options: { tokens?: number }): Promise<number> {
  let whyNone = "Nothing matches.";
  const onNoRoom = (): void => {
    whyNone = "The budget is too small to list what matches. Raise --tokens.";
  };
  const picks = await context.app.curate(await textFrom(words), { ...options, ...listenersOf(context), onNoRoom });
  await warnOfMissing(context);
  respond(context, picks, () => picks.flatMap(hitLines));
  if (context.json) return EXIT.ok;
  for (const { ref, text } of picks) {
    if (!text) continue;
    context.out.print([[], [bold(`==> ${ref}`)]]);
    printText(context, `${text.trimEnd()}\n`);
  }
  if (picks.length === 0) context.err.print([[whyNone]]);
  else if (picks.some(({ text }) => !text)) context.err.print([[dim("Load the others with: pawl show <ref>")]]);
  return EXIT.ok;
}

export async function show(context: Context, ref: string): Promise<number> {
  const shown = await context.app.show(ref);
  const { type, path, files, sections, text } = shown;
  if (context.json) {
    printJson(context, shown);
    return EXIT.ok;
  }
  const anchors = sections.map(({ anchor }) => `#${anchor}`);
  context.out.print([
    ...hitLines({ ...shown, description: "" }),
    [dim("  path: "), path],
    ...listLines(`files in ${dirname(path)}`, files),
    ...listLines("sections", anchors),
    [],
  ]);
  printText(context, type === "env" || type === "secret" ? "Its values are never shown.\n" : `${text.trimEnd()}\n`);
  return EXIT.ok;
}

function answerWithStatus(context: Context, status: EmbeddingsStatus): number {
  const { enabled, model, path, bytes, notice } = status;
  respond(context, status, () => {
    if (notice) return [[notice]];
    if (!enabled) return [["Search goes by words alone. Add meaning with: ", bold("pawl embeddings enable")]];
    return [
      ["Search goes by words and by meaning, with ", bold(model)],
      [dim(`${path}, ${Math.round(bytes / 1e6)} MB`)],
    ];
  });
  return notice ? EXIT.failed : EXIT.ok;
}

export async function embeddingsStatus(context: Context): Promise<number> {
  return answerWithStatus(context, await context.app.embeddings());
}

export async function enableEmbeddings(context: Context, folder: string | undefined): Promise<number> {
  return answerWithStatus(
    context,
    await context.app.enableEmbeddings({ folder, onProgress: progressBar(context.err) }),
  );
}

export async function disableEmbeddings(context: Context): Promise<number> {
  return answerWithStatus(context, await context.app.disableEmbeddings());
}

import { basename } from "node:path";
import { PawlError } from "../../base/errors.ts";
import { confirm } from "../confirm.ts";
import { answer, type Context, canAsk, EXIT } from "../context.ts";
import { bold, dim, verbatim } from "../text.ts";

/** Shows the keys of the project's configuration that run code outside any sandbox, and allows them. */
export async function trustConfig(context: Context, options: { yes?: true; dryRun?: true }): Promise<number> {
  const { app, err } = context;
  const { file, keys, isTrusted, allow } = await app.projectConfig();
  const name = basename(file);
  if (!isTrusted) {
    err.print([[bold(file)], ...verbatim(JSON.stringify(keys, null, 2), dim("│ ")), []]);
    const question = "These settings act with your permissions. Allow them until they change?";
    if (!options.dryRun && !options.yes && canAsk(context) && !(await confirm(context, question)))
      throw new PawlError("UNTRUSTED", `${name} was not allowed`);
    if (!options.dryRun) allow();
  }
  const trusted = isTrusted || !options.dryRun;
  const verdict = trusted
    ? "is allowed, until these settings or the files that they name change"
    : "is not yet allowed";
  answer(context, { file, trusted, keys }, () => [[`${name} ${verdict}.`]]);
  return EXIT.ok;
}

import { relative } from "node:path";
import type { AddedView, BundleView, Update, UpdateOptions } from "../../library/operations/share/bundles.ts";
import { type Context, canAsk, EXIT, respond } from "../context.ts";
import { askToTrust, reviewLines } from "../review.ts";
import { bold, count, diffLines, dim, type Line, table, toned } from "../text.ts";

const MOST_NAMED = 20;
const CHANGE_TONES = { added: "green", changed: "yellow", removed: "red" } as const;
const SYNC_TONES = { written: "green", unchanged: "dim", removed: "yellow", skipped: "red" } as const;

function pinText({ pin, version }: Update["previous"]): string {
  return version ?? pin?.slice(0, pin.startsWith("sha512-") ? 19 : 12) ?? "read in place";
}

function bundleLines(bundles: BundleView[]): Line[] {
  if (bundles.length === 0) return [["No bundle has been added. Add one with: ", bold("pawl add <source>")]];
  const rows = bundles.map((bundle) => {
    const missing = toned("red", bundle.pin ? "run pawl install" : "its folder is gone");
    const holds = bundle.installed ? count(bundle.assets, "asset") : missing;
    return [bold(bundle.name), bundle.scope, holds, pinText(bundle), dim(bundle.source)];
  });
  return table(rows);
}

function contentLines({ types, leftOut }: AddedView): Line[] {
  const counts = Object.entries(types).map(([type, amount]) =>
    count(amount, type === "knowledge" || type === "memory" || type === "env" ? `${type} file` : type),
  );
  const more = leftOut.length > MOST_NAMED ? `, and ${leftOut.length - MOST_NAMED} more (--json has all)` : "";
  const named = leftOut.slice(0, MOST_NAMED).join(", ") + more;
  return [
    [`  ${counts.join(", ")}`],
    ...(leftOut.length > 0 ? [[dim("  Left out, since they are not assets: "), named]] : []),
  ];
}

export async function add(context: Context, source: string, options: { name?: string; user?: true }): Promise<number> {
  const bundle = await context.app.addBundle(source, options);
  respond(context, bundle, () => [
    ["Added ", bold(bundle.name), `: ${count(bundle.assets, "asset")}, ${pinText(bundle)}`],
    ...contentLines(bundle),
    ...(options.user
      ? []
      : [[dim(`Commit ${relative(context.cwd, bundle.lockFile)}. In another clone, run: `), "pawl install"]]),
  ]);
  return EXIT.ok;
}

export async function bundles(context: Context, { install }: { install: boolean }): Promise<number> {
  const all = await (install ? context.app.installBundles() : context.app.bundles());
  respond(context, all, () => bundleLines(all));
  return install && all.some(({ installed }) => !installed) ? EXIT.failed : EXIT.ok;
}

function updateLines(update: Update): Line[] {
  const { name, pin, previous, changes } = update;
  if (pin === previous.pin && changes?.length === 0) return [[bold(name), ` is up to date (${pinText(update)})`]];
  const files = changes?.flatMap(({ file, change, diff }): Line[] => [
    ["  ", toned(CHANGE_TONES[change], change.padEnd(9)), file],
    ...(diff ? diffLines(diff) : []),
  ]);
  return [
    [bold(name), ` ${pinText(previous)} → ${pinText(update)}`],
    ...(files ?? [["  The old version could not be fetched to compare."]]),
  ];
}

export async function update(context: Context, names: string[], options: UpdateOptions): Promise<number> {
  const updates = await context.app.updateBundles(names, options);
  respond(context, updates, () => (updates.length > 0 ? updates.flatMap(updateLines) : [["No bundle is pinned."]]));
  if (options.dryRun) context.err.print([[dim("Dry run: no lock file was changed.")]]);
  else if (updates.some(({ changes }) => changes?.some(({ file }) => /(^|\/)skills\/|skill\.md$/i.test(file)))) {
    context.err.print([[dim("Skills changed. If you keep copies for your agents, run: "), "pawl sync"]]);
  }
  return EXIT.ok;
}

export async function remove(context: Context, name: string): Promise<number> {
  const bundle = await context.app.removeBundle(name);
  respond(context, bundle, () => [[`Removed ${name} from ${relative(context.cwd, bundle.lockFile)}`]]);
  return EXIT.ok;
}

export async function pack(
  context: Context,
  what: string | undefined,
  { output }: { output?: string },
): Promise<number> {
  const packed = await context.app.pack(what, output);
  respond(context, packed, () => [
    ...packed.files.map((file) => [`  ${file}`]),
    ...packed.leftOut.map((ref) => [dim(`  left out: ${ref}`)]),
    [
      "Wrote ",
      bold(relative(context.cwd, packed.path)),
      `: ${count(packed.files.length, "file")}, ${count(packed.bytes, "byte")}`,
    ],
  ]);
  return EXIT.ok;
}

export async function sync(
  context: Context,
  skills: string[],
  { agent, ...options }: { agent?: string[]; user?: true; remove?: true },
): Promise<number> {
  const copies = await context.app.sync(skills, { agents: agent, ...options });
  const rows = copies.map(({ action, path, ref, why, leftOut }) => [
    toned(SYNC_TONES[action], action),
    relative(context.cwd, path),
    why ?? dim(ref),
    ...(leftOut?.length ? [toned("yellow", `left out: ${leftOut.join(", ")}`)] : []),
  ]);
  respond(context, copies, () =>
    rows.length > 0 ? table(rows) : [["No skill has been copied yet. Name one: ", bold("pawl sync <ref or bundle>")]],
  );
  return copies.some(({ action }) => action === "skipped") ? EXIT.failed : EXIT.ok;
}

export async function trust(context: Context, target: string, options: { yes?: true; dryRun?: true }): Promise<number> {
  const review = await context.app.load(target, { forShowing: true });
  const { plan, untrusted } = review;
  const isAsked = untrusted.length > 0 && !options.dryRun && !options.yes && canAsk(context);
  if (isAsked) await askToTrust(context, review);
  else if (!options.dryRun) await context.app.trust(review);
  const trusted = !options.dryRun || untrusted.length === 0;
  respond(context, { workflow: plan.name, trusted, bundles: untrusted }, () => {
    if (untrusted.length === 0) return [[`${plan.name} may run: it takes nothing new from an added bundle.`]];
    const verdict = trusted
      ? `${plan.name} may now run, until these files change.`
      : `${plan.name} is not yet allowed to run.`;
    return [...(isAsked ? [] : [...reviewLines(review), []]), [verdict]];
  });
  return EXIT.ok;
}

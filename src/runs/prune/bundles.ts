import { existsSync, mkdirSync, mkdtempSync, renameSync, rmSync } from "node:fs";
import { join } from "node:path";
import { except } from "../../base/errors.ts";
import { damageOf, type Kernel } from "../../kernel/index.ts";
import { rootsOf } from "../../library/operations/roots.ts";
import { unusedVersions, type Version } from "../../library/share/unused.ts";
import { pagesOfRuns } from "../../views/inspect/list.ts";
import { runsPlan, type Session, type StoredInput } from "../session.ts";

/** Collects all stored text that may hold a path into a bundle: plans, their source files, params and schedules. */
async function storedTexts(kernel: Kernel): Promise<Set<string>> {
  const texts = new Set<string>();
  const plans = new Set<string>();
  const add = (input: unknown): void => {
    const { plan, source, params } = Object(input) as Partial<StoredInput>;
    texts.add(JSON.stringify([source, params]));
    if (typeof plan === "string") plans.add(plan);
  };
  for await (const page of pagesOfRuns(kernel, { limit: 500 })) {
    const runs = (await kernel.trees(page.map(({ id }) => id))).flat().filter((run) => runsPlan(run) || damageOf(run));
    for (const input of await Promise.all(runs.map(({ id }) => kernel.value(id, 1)))) add(input);
  }
  for (const schedule of await kernel.schedules()) {
    texts.add(JSON.stringify(schedule));
    if (schedule.labels.plan) add(kernel.decode(schedule.input ?? undefined));
  }
  for (const hash of plans) texts.add((await kernel.blob(hash)) ?? "");
  return texts;
}

/** The fetched versions of bundles that no lock file, run or schedule needs. */
export async function findOldBundles(session: Session): Promise<Version[]> {
  const places = rootsOf(session);
  // Reading every run is slow, so it is skipped when the lock files already need every version.
  if (unusedVersions(places, []).length === 0) return [];
  // A run that cannot be read may need any of them.
  const texts = await storedTexts(session.kernel).catch(except("STORE_DAMAGED"));
  return texts ? unusedVersions(places, texts) : [];
}

/** Removes the listed versions that are still unused. Each is moved away first, so its folder is never half-deleted. */
export async function removeBundles(session: Session, listed: Version[]): Promise<void> {
  const trash = join(session.stateFolder, "removed-bundles");
  for (const { root } of listed.length === 0 ? [] : await findOldBundles(session)) {
    if (!listed.some((each) => each.root === root) || !existsSync(root)) continue;
    mkdirSync(trash, { recursive: true });
    renameSync(root, join(mkdtempSync(join(trash, "v")), "files"));
  }
  rmSync(trash, { recursive: true, force: true });
}

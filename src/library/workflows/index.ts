import { basename, join } from "node:path";
import { PawlError, type Problem } from "../../base/errors.ts";
import type { Machine } from "../../plan/compile/engines.ts";
import { type FrozenPlan, freeze } from "../../plan/freeze.ts";
import { Report } from "../../plan/report.ts";
import type { Asset } from "../../plan/resolver.ts";
import { SourceFile } from "../../plan/source.ts";
import { configPaths, loadConfig, readConfigFiles, readReporting } from "../../project/config.ts";
import { type Caller, labelOf } from "../../project/files.ts";
import { projectRoot } from "../../project/home.ts";
import type { CheckedFile } from "../operations/check.ts";
import { notifiersOf } from "../operations/share/notifiers.ts";
import { type Review, reviewOf, TracingResolver, UntrustedError } from "../operations/share/review.ts";
import { checkEngineName } from "./engines.ts";
import { machineOf } from "./machine.ts";
import { DiskResolver } from "./resolver.ts";
import { targetsIn } from "./targets.ts";

export interface LoadOptions extends Caller {
  /** The value of `--engine`, which replaces the default engine. */
  engine?: string | undefined;
  /** The plan is only to be shown or walked, so an engine that this machine lacks is a warning. */
  forShowing?: boolean | undefined;
}

export interface LoadedPlan extends FrozenPlan, Review {
  warnings: Problem[];
  /** The absolute paths of the workflows, tasks, commands and scripts that were read. The first is the target's. */
  sources: string[];
  /**
   * The files that define the run: its sources other than scripts, its attached skills and the configuration. Editing
   * one does not count as a change to the run's files.
   */
  exempt: string[];
  /** More names of caches, from the configuration. */
  caches?: string[];
}

/** A workflow that a program generated, and that is not in any file. */
export interface Written {
  asset: Asset;
  text: string;
}

async function freezeAsset(
  asset: Asset,
  resolver: DiskResolver,
  machine: Machine,
  report: Report,
): Promise<FrozenPlan | undefined> {
  const text = readReporting(() => resolver.read(asset), new SourceFile(asset.label, report));
  return text === undefined ? undefined : freeze(asset, text, resolver, machine, report);
}

/** Freezes a file, a ref such as `workflows/review` or `tasks/nightly`, or the bare name of a workflow. */
export async function loadPlan(target: string | Written, options: LoadOptions): Promise<LoadedPlan> {
  const { engine, forShowing } = options;
  const config = loadConfig(options);
  if (engine !== undefined) checkEngineName(engine, config);
  const machine: Machine = { ...machineOf(options, config), engine, forShowing };
  const resolver = new TracingResolver(options);
  const report = new Report();
  const frozen = await (typeof target === "string"
    ? freezeAsset(resolver.target(target), resolver, machine, report)
    : freeze(target.asset, target.text, resolver, machine, report));
  report.throwErrors();
  const review = reviewOf(options, frozen as FrozenPlan, resolver, config);
  if (review.untrusted.length > 0 && !forShowing) throw new UntrustedError(review, target);
  // `pawl trust` loads a plan for showing, and allows the project's notifiers along with it.
  if (forShowing) review.untrusted.push(...notifiersOf(options).flatMap(({ untrusted }) => untrusted));
  const { sources, attached } = resolver;
  // Scripts are not exempt, because another step may read one by its path.
  const texts = [
    ...sources.filter((path) => /\.(md|markdown|ya?ml)$/i.test(path)),
    ...attached.map(({ path }) => path),
  ];
  const exempt = [
    ...new Set([
      ...sources.slice(0, 1),
      ...texts,
      ...configPaths(options),
      join(projectRoot(options.cwd), "pawl.yaml"),
    ]),
  ];
  return {
    ...(frozen as FrozenPlan),
    ...review,
    warnings: report.warnings,
    sources,
    exempt,
    caches: config.workflow.caches,
  };
}

/** Returns the text of the workflow that a file or a ref names. */
export function workflowText(target: string, caller: Caller): string {
  const resolver = new DiskResolver(caller);
  const asset = resolver.target(target);
  if (asset.kind === "workflow") return resolver.read(asset);
  throw new PawlError("USAGE", `${target} is a task, and \`pawl new\` writes workflows`);
}

async function checked(file: string, check: (report: Report) => unknown): Promise<CheckedFile> {
  const report = new Report();
  await check(report);
  return { file, errors: report.errors, warnings: report.warnings };
}

/** Checks files, refs and all that is in folders, with their children. The configuration is listed if it has errors. */
export async function checkPaths(paths: string[], caller: Caller): Promise<CheckedFile[]> {
  const { cwd } = caller;
  const inForce = configPaths(caller);
  const configReport = new Report();
  const read = readConfigFiles(inForce, cwd, configReport);
  const { errors } = configReport;
  const config = errors.length === 0 ? read : readConfigFiles([], cwd, new Report());
  const machine: Machine = { ...machineOf(caller, config), forShowing: true, isInstalled: () => false };
  const { checkText, textsIn } = await import("../operations/check.ts");
  const texts = paths.map((path) => textsIn(path, caller));
  const targets = paths.flatMap((path, index) => targetsIn(path, cwd, texts[index]?.length !== 0));
  const checks = [...new Set(targets)].map(async (target) => {
    if (inForce.includes(target))
      return errors.length > 0 ? [] : [{ file: labelOf(target, cwd), errors, warnings: [] }];
    if (basename(target) === "pawl.yaml") {
      return checked(labelOf(target, cwd), (report) => readConfigFiles([...inForce, target], cwd, report));
    }
    const resolver = new DiskResolver(caller);
    const asset = resolver.target(target);
    return checked(asset.label, (report) => freezeAsset(asset, resolver, machine, report));
  });
  const checkedTexts = [...new Set(texts.flat())].map((path) => checkText(path, cwd));
  const results = [...(await Promise.all(checks)).flat(), ...checkedTexts];
  return errors[0] ? [{ file: errors[0].file, errors, warnings: [] }, ...results] : results;
}

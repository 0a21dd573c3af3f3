import { PawlError } from "../../base/errors.ts";
import { MAX_DEPTH, MAX_EMBEDDED_BYTES, MAX_PLAN_BYTES } from "../limits.ts";
import { jsonBytes } from "../measure.ts";
import type { Plan } from "../plan.ts";
import type { Code } from "../report.ts";
import type { Asset, Attachment, EnvFile, Resolver } from "../resolver.ts";
import type { Location } from "../source.ts";
import { count, quote } from "../words.ts";

interface Frozen {
  plan: Plan;
  bytes: number;
  /** The longest chain of nested files, starting with this one. */
  deepest: Asset[];
}

/** A file that is being frozen, and what it has embedded so far. */
interface Frame {
  asset: Asset;
  embedded: number;
  deepest: Asset[];
}

// Sizes are measured this far past the limit, so that an error can nearly always give the exact total.
const MEASURED_BYTES = 8 * MAX_PLAN_BYTES;

function levels(chain: Asset[]): number {
  return chain.filter(({ kind }) => kind === "workflow").length;
}

function show(chain: Asset[]): string {
  return chain.map(({ label }) => label).join(" → ");
}

/**
 * Freezes a tree of workflows and tasks within the limits. Each file is frozen once and its plan is shared, but every
 * use counts toward the size limit. So a tree that would grow exponentially is refused without being built.
 */
export class Composer {
  readonly #resolver: Resolver;
  readonly #compile: (asset: Asset, text: string) => Plan | undefined;
  readonly #frozen = new Map<string, Frozen | undefined>();
  readonly #frames: Frame[] = [];
  /** After one limit is exceeded nothing more is embedded, since each further use would repeat the error. */
  #isOverLimit = false;

  /** `compile` returns undefined for a file with errors. */
  constructor(resolver: Resolver, compile: (asset: Asset, text: string) => Plan | undefined) {
    this.#resolver = resolver;
    this.#compile = compile;
  }

  root(asset: Asset, text: string): Plan | undefined {
    this.#frames.push({ asset, embedded: 0, deepest: [] });
    return this.#compile(asset, text);
  }

  /** Returns the asset that a ref in the current file names. */
  find(ref: string, at: Location): Asset | undefined {
    return this.#reportingAt(at, () => this.#resolver.find(ref, this.#frame.asset));
  }

  findEnv(ref: string, at: Location, mayBeMissing: boolean): EnvFile | undefined {
    return this.#reportingAt(at, () => this.#resolver.findEnv(ref, this.#frame.asset), mayBeMissing);
  }

  attachment(ref: string, at: Location): Attachment | undefined {
    return this.#reportingAt(at, () => this.#resolver.attachment(ref, this.#frame.asset));
  }

  /** Returns whether the current file belongs to an added bundle. */
  get isAdded(): boolean {
    return this.#resolver.isAdded(this.#frame.asset);
  }

  /** Returns where the current file's refs are looked up. */
  get bundles(): string[] {
    return this.#resolver.bundles(this.#frame.asset);
  }

  read(asset: Asset, at: Location): string | undefined {
    return this.#reportingAt(at, () => this.#resolver.read(asset));
  }

  /** Returns the plan of a child of the current file. Returns undefined if the child has errors or exceeds a limit. */
  embed(asset: Asset, ref: string, at: Location): Plan | undefined {
    if (this.#isOverLimit || !this.#mayEnter(asset, at)) return undefined;
    if (!this.#frozen.has(asset.path)) this.#frozen.set(asset.path, this.#freezeFile(asset, at));
    return this.#countUse(this.#frozen.get(asset.path), asset, ref, at);
  }

  /** Embeds a group of the current file, under the same limits as any child. Its refs are resolved from that file. */
  embedGroup(id: string, at: Location, compile: () => Plan): Plan | undefined {
    const asset = { ...this.#frame.asset, label: `${this.#frame.asset.label}#${id}` };
    if (this.#isOverLimit || !this.#fitsDepth([asset], at)) return undefined;
    return this.#countUse(this.#freeze(asset, compile), asset, id, at);
  }

  #countUse(child: Frozen | undefined, asset: Asset, ref: string, at: Location): Plan | undefined {
    if (!child || !this.#fitsDepth(child.deepest, at)) return undefined;
    const frame = this.#frame;
    frame.embedded += child.bytes;
    if (levels(child.deepest) > levels(frame.deepest)) frame.deepest = child.deepest;
    // A finished child's size includes its own children, so each byte of the tree is counted in exactly one frame.
    const total = this.#frames.reduce((sum, { embedded }) => sum + embedded, 0);
    if (total <= MAX_EMBEDDED_BYTES) return child.plan;
    const sizes = `${count(total)} bytes, past the limit of ${count(MAX_EMBEDDED_BYTES)}`;
    const message = `embeds ${quote(ref)}, which brings the embedded plans to ${sizes}: ${show([...this.#chain, asset])}`;
    return this.#reportOverLimit(
      at,
      message,
      "Each use counts. Use a map in place of repeated steps, or shorten the children.",
    );
  }

  get #frame(): Frame {
    return this.#frames.at(-1) as Frame;
  }

  get #chain(): Asset[] {
    return this.#frames.map(({ asset }) => asset);
  }

  #mayEnter(asset: Asset, at: Location): boolean {
    if (asset.kind === "task" && this.#frame.asset.kind === "task") {
      at.error("names a task, and a task cannot use another", "Use that task's own target.", "COMPOSITION_INVALID");
      return false;
    }
    if (this.#chain.some(({ path }) => path === asset.path)) {
      const fix = "A workflow cannot use itself. For a loop, use `repeat`.";
      at.error(`makes a cycle: ${show([...this.#chain, asset])}`, fix, "COMPOSITION_INVALID");
      return false;
    }
    return this.#fitsDepth([asset], at);
  }

  #fitsDepth(below: Asset[], at: Location): boolean {
    const chain = [...this.#chain, ...below];
    const depth = levels(chain) - 1;
    if (depth <= MAX_DEPTH) return true;
    const message = `nests workflows to depth ${depth}, past the limit of ${MAX_DEPTH}: ${show(chain)}`;
    this.#reportOverLimit(at, message, "Move a child's steps into the workflow that uses it.");
    return false;
  }

  #reportOverLimit(at: Location, message: string, fix: string): undefined {
    this.#isOverLimit = true;
    at.error(message, fix, "COMPOSITION_INVALID");
  }

  #freezeFile(asset: Asset, at: Location): Frozen | undefined {
    const text = this.read(asset, at);
    return text === undefined ? undefined : this.#freeze(asset, () => this.#compile(asset, text));
  }

  #freeze(asset: Asset, compile: () => Plan | undefined): Frozen | undefined {
    const frame: Frame = { asset, embedded: 0, deepest: [] };
    this.#frames.push(frame);
    const plan = compile();
    this.#frames.pop();
    return plan && { plan, bytes: jsonBytes(plan, MEASURED_BYTES), deepest: [asset, ...frame.deepest] };
  }

  #reportingAt<T>(at: Location, action: () => T, mayBeMissing = false): T | undefined {
    try {
      return action();
    } catch (error) {
      if (!(error instanceof PawlError)) throw error;
      const code = mayBeMissing && error.code === "NOT_FOUND" ? "warning" : (error.code as Code);
      return at.error(`cannot be used: ${error.message}`, error.hint, code);
    }
  }
}

import { sha256 } from "../../base/json.ts";
import type { FlowInput } from "../../flow/input.ts";
import { runsPlan } from "../../flow/run-labels.ts";
import type { KernelReader, Run, RunEvent } from "../../kernel/index.ts";
import { type Ask, Asks } from "../inspect/asks.ts";
import type { Listener } from "./listener.ts";
import { type ModelOptions, RunModel } from "./reducer.ts";
import { initialState, type Outline, type RunState } from "./state.ts";

/** A run with fewer events than this has no summary, since reading them costs about as much. */
export const SUMMARIZED_FROM = 256;

/**
 * Increment this after any change to the state or to how the reducer handles an event, so old summaries are ignored.
 */
const SUMMARY_VERSION = 1;

interface Summary {
  state: RunState;
  asks: Ask[];
}

export interface ReaderOptions extends ModelOptions {
  /** Skips the summary and reads every event, for a listener that needs them all or a caller that needs closed asks. */
  fromStart?: boolean;
  /** For a child run, supplies asks that are named from the root run. */
  asks?: Asks;
  /** A cache that the children of one step share, since they all have the same outline. */
  outline?: { read?: Promise<Outline> };
}

/** Keeps the model of one run up to date with its feed. It starts from the run's stored summary, if there is one. */
export class RunReader {
  readonly model: RunModel;
  readonly #kernel: KernelReader;
  readonly #run: Run;

  private constructor(kernel: KernelReader, run: Run, model: RunModel) {
    this.#kernel = kernel;
    this.#run = run;
    this.model = model;
  }

  static async open(kernel: KernelReader, run: Run, options: ReaderOptions = {}): Promise<RunReader> {
    const { asks = new Asks(run.id), keep = [] } = options;
    const isPlan = runsPlan(run);
    const maySkip = run.seq >= SUMMARIZED_FROM && !options.fromStart && (isPlan || keep.length === 0);
    const summary = maySkip ? decode(run, await kernel.summary(run.id)) : undefined;
    asks.restore(summary?.asks ?? []);
    const state = summary?.state ?? initialState(isPlan ? await outlineOf(kernel, run.id, options.outline) : undefined);
    return new RunReader(kernel, run, new RunModel(state, asks, options));
  }

  /** Applies new events, and yields each page once it has been applied. */
  async *pages({ values = false } = {}): AsyncGenerator<RunEvent[]> {
    for await (const page of this.#kernel.events(this.#run.id, { after: this.model.state.seq, values })) {
      for (const event of page) this.model.apply(event);
      yield page;
    }
  }

  async read(): Promise<RunModel> {
    for await (const _ of this.pages());
    return this.model;
  }

  summarize(): string {
    const summary: Summary = { state: this.model.state, asks: this.model.asks.unanswered };
    const json = JSON.stringify(summary, (_, value) => (value instanceof Map ? { $Map: [...value] } : value));
    return `${headerOf(this.#run, json)}\n${json}`;
  }
}

/** Replays a run's whole feed to a listener, and returns the model. */
export async function replay(kernel: KernelReader, id: string, listener?: Listener): Promise<RunModel> {
  return (await RunReader.open(kernel, await kernel.get(id), { listener, fromStart: true })).read();
}

function outlineOf(kernel: KernelReader, id: string, shared: ReaderOptions["outline"] = {}): Promise<Outline> {
  shared.read ??= kernel.value(id, 1).then((input) => {
    const { steps, path, item } = input as FlowInput;
    return { steps, path, itemOf: item?.name.step };
  });
  return shared.read.catch((error) => {
    shared.read = undefined;
    throw error;
  });
}

/** The header includes the creation time, because an idempotency key may give a removed run's id to a new one. */
function headerOf({ createdAt }: Run, json: string): string {
  return `${SUMMARY_VERSION} ${createdAt} ${sha256(json)}`;
}

/** A summary only saves time, so one that is damaged or out of date is ignored. */
function decode(run: Run, text: string | undefined): Summary | undefined {
  const [header, json] = text?.split("\n") ?? [];
  if (json === undefined || header !== headerOf(run, json)) return undefined;
  return JSON.parse(json, (_, value) => (Array.isArray(value?.$Map) ? new Map(value.$Map) : value));
}

import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { type CallName, call, type Input, isTransient, type Output, RETRY_MS, type SerializedError } from "./api.ts";
import { currentPage, type Outcome, postNotice } from "./session-state.ts";

export interface Query<Data> {
  data?: Data;
  error?: SerializedError;
}

interface QueryOptions {
  /** The query is repeated when this changes, and the last answer is shown meanwhile. */
  version?: unknown;
  everyMs?: number;
}

const MIN_PAUSE_MS = 400;
const MAX_PAUSE_MS = 4000;

/** Queries the server, one request at a time. The pause between requests grows with how long the last one took. */
export function useQuery<Name extends CallName>(
  name: Name,
  input: Input<Name>,
  { version, everyMs }: QueryOptions = {},
): Query<Output<Name>> {
  const key = name + JSON.stringify(input);
  const [answer, setAnswer] = useState<Query<Output<Name>> & { key?: string }>({});
  const askAgain = useRef<() => void>();
  useEffect(() => askAgain.current?.(), [version]);
  useEffect(() => {
    let [isLive, isBusy, isStale] = [true, false, false];
    let timer: number | undefined;
    const ask = async (): Promise<void> => {
      isStale = isBusy;
      if (isBusy || !isLive) return;
      isBusy = true;
      clearTimeout(timer);
      const began = performance.now();
      const got: Query<Output<Name>> = await call(name, input).then(
        (data) => ({ data }),
        (error) => ({ error }),
      );
      if (!isLive) return;
      const isCutOff = isTransient(got.error);
      setAnswer((last) => (isCutOff && last.key === key && last.data !== undefined ? last : { ...got, key }));
      const rest = Math.min(MAX_PAUSE_MS, Math.max(MIN_PAUSE_MS, 3 * (performance.now() - began)));
      await new Promise((wake) => setTimeout(wake, rest));
      isBusy = false;
      const delay = isStale ? 0 : isCutOff ? RETRY_MS : everyMs;
      if (delay !== undefined) timer = window.setTimeout(askIfSeen, delay);
    };
    const askIfSeen = (): void => {
      if (document.hidden) document.addEventListener("visibilitychange", ask, { once: true });
      else void ask();
    };
    askAgain.current = ask;
    void ask();
    return () => {
      isLive = false;
      askAgain.current = undefined;
      clearTimeout(timer);
    };
  }, [key, everyMs]);
  return answer.key === key ? answer : {};
}

/** Describes what a button or a dialog does, and how its outcome is reported. */
export interface ActionSpec {
  /** The title of the notice if the action fails, such as `Not approved`. */
  failure: string;
  /** Performs the action, and returns the notice of what happened. */
  run(): Promise<Pick<Outcome, "title" | "lines" | "error"> & { page?: string }>;
}

export interface Action {
  isBusy: boolean;
  /** Resolves to the refusal, if there was one. */
  run(spec: ActionSpec, options?: { showsRefusal(): boolean }): Promise<SerializedError | undefined>;
}

/**
 * Runs actions, each of which ends in a notice that stays. A caller that shows an error itself must post the notice
 * when it stops showing it.
 */
export function useAction(): Action {
  const [isBusy, setBusy] = useState(false);
  const run: Action["run"] = async (spec, options) => {
    const page = currentPage();
    setBusy(true);
    try {
      const outcome = await spec.run();
      postNotice(outcome, outcome.page ?? page);
      return undefined;
    } catch (thrown) {
      const error = thrown as SerializedError;
      if (!options?.showsRefusal()) postNotice({ title: spec.failure, error }, page);
      return error;
    } finally {
      setBusy(false);
    }
  };
  return { isBusy, run };
}

/**
 * Keeps a value unchanged while someone may be reading it. It returns that value and, once there is a newer one, a
 * function that switches to the newer one.
 */
export function usePinned<Value>(latest: Value, version: string, isHeld = true): [Value, (() => void) | undefined] {
  const pinned = useRef({ value: latest, version });
  const [, render] = useState(0);
  const take = (): void => {
    pinned.current = { value: latest, version };
  };
  if (!isHeld) take();
  const refresh = (): void => {
    take();
    render((count) => count + 1);
  };
  return [pinned.current.value, pinned.current.version === version ? undefined : refresh];
}

/** Returns the current time, and renders again each second while `isGoing` is true. */
export function useNow(isGoing = true): number {
  const [, setTick] = useState(0);
  useEffect(() => {
    const timer = isGoing ? setInterval(() => setTick(Date.now()), 1000) : undefined;
    return () => clearInterval(timer);
  }, [isGoing]);
  return Date.now();
}

export function useWidth(element: RefObject<HTMLElement>): number {
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const measure = (): void => setWidth(element.current?.clientWidth ?? 0);
    const observer = new ResizeObserver(measure);
    if (element.current) observer.observe(element.current);
    measure();
    return () => observer.disconnect();
  }, [element]);
  return width;
}

export function useTitle(title: string): void {
  useEffect(() => {
    document.title = `${title} · Pawl`;
  }, [title]);
}

import type { RefObject } from "preact";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import { type CallName, call, type Input, isPassing, type Output, RETRY_MS, type SerializedError } from "./api.ts";
import { type Outcome, pageNow, tell } from "./kept.ts";

export interface Query<Data> {
  data?: Data;
  error?: SerializedError;
}

interface QueryOptions {
  /** It is asked again when this changes, and the last answer shows meanwhile. */
  version?: unknown;
  everyMs?: number;
}

const LEAST_REST_MS = 400;
const MOST_REST_MS = 4000;

/** Asks the server, one request at a time, and rests in proportion to how long the last took. */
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
      const isCutOff = isPassing(got.error);
      setAnswer((last) => (isCutOff && last.key === key && last.data !== undefined ? last : { ...got, key }));
      const rest = Math.min(MOST_REST_MS, Math.max(LEAST_REST_MS, 3 * (performance.now() - began)));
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

/** What a button or a dialog does, and what to say of it afterwards. */
export interface Deed {
  /** The start of a sentence that says that it did not happen, such as `Not approved`. */
  failure: string;
  /** Gives the notice of what has happened. */
  run(): Promise<Pick<Outcome, "title" | "lines" | "error"> & { page?: string }>;
}

export interface Action {
  isBusy: boolean;
  /** Resolves to the refusal, if there was one. */
  run(deed: Deed, options?: { showsRefusal(): boolean }): Promise<SerializedError | undefined>;
}

/** Every action ends in a lasting notice. A caller that shows a refusal itself tells of it when it no longer does. */
export function useAction(): Action {
  const [isBusy, setBusy] = useState(false);
  const run: Action["run"] = async (deed, options) => {
    const page = pageNow();
    setBusy(true);
    try {
      const outcome = await deed.run();
      tell(outcome, outcome.page ?? page);
      return undefined;
    } catch (thrown) {
      const error = thrown as SerializedError;
      if (!options?.showsRefusal()) tell({ title: deed.failure, error }, page);
      return error;
    } finally {
      setBusy(false);
    }
  };
  return { isBusy, run };
}

/**
 * Holds on to a value while someone may be reading it. It gives that value and, once there is a newer one, the function
 * that takes that instead.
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

/** The time, and a new render each second while something is going. */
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

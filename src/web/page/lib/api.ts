import { signal } from "@preact/signals";
import { createParser } from "eventsource-parser";
import type { Refusal } from "../../../base/errors.ts";
import type { CALLS, STREAMS } from "../../server/operations.ts";

export type { Refusal };
export type CallName = keyof typeof CALLS;
export type Input<Name extends CallName> = Parameters<(typeof CALLS)[Name]>[1];
export type Output<Name extends CallName> = Awaited<ReturnType<(typeof CALLS)[Name]>>;

type StreamName = keyof typeof STREAMS;
type Streamed<Name extends StreamName> =
  ReturnType<(typeof STREAMS)[Name]> extends AsyncIterable<infer Each> ? Each : never;

export const RETRY_MS = 1500;
const LOST: Refusal = {
  code: "LOST",
  message: "The dashboard's server does not answer",
  hint: undefined,
  problems: undefined,
};

/** It says nothing of what was asked for, so the last answer stands, and asking again may help. */
export function isPassing(error: Refusal | undefined): boolean {
  return ["LOST", "UNAUTHORIZED", "STORE_FAILED"].includes(error?.code ?? "");
}

export const connection = signal<"open" | "lost" | "unauthorized">("open");

// The link's token leaves the address at once. Once it has proved good it is kept where only this port can read it.
let offered = new URLSearchParams(location.search).get("token");
history.replaceState(null, "", `/${location.hash}`);

async function post(name: string, input: object, abort?: AbortSignal): Promise<Response> {
  const token = offered ?? localStorage.getItem("token") ?? "";
  const headers = { authorization: `Bearer ${encodeURIComponent(token)}`, "content-type": "application/json" };
  const response = await fetch(`/api/${name}`, { method: "POST", headers, body: JSON.stringify(input), signal: abort });
  if (response.status !== 401) localStorage.setItem("token", token);
  offered = null;
  connection.value = response.status === 401 ? "unauthorized" : "open";
  return response;
}

/** Rejects with a `Refusal`. */
export async function call<Name extends CallName>(name: Name, input: Input<Name>): Promise<Output<Name>> {
  const { result, error } = await post(name, input)
    .then((response) => response.json())
    .catch(() => {
      connection.value = "lost";
      return { error: LOST };
    });
  if (error) throw error;
  return result;
}

interface Listener<Name extends StreamName> {
  /** Asked at each connection, so that a stream can go on from where it broke off. */
  input(): Parameters<(typeof STREAMS)[Name]>[1];
  onResult(result: Streamed<Name>): void;
  onError(error: Refusal): void;
}

/** Listens until the function that it gives is called. A browser allows few connections, so a hidden tab holds none. */
export function listen<Name extends StreamName>(name: Name, { input, onResult, onError }: Listener<Name>): () => void {
  let current = new AbortController();
  const take = ({ result, error }: { result: Streamed<Name>; error?: Refusal }): void =>
    error ? onError(error) : onResult(result);

  async function connect(abort: AbortSignal): Promise<void> {
    const response = await post(name, input(), abort);
    if (!response.ok) return take(await response.json());
    const parser = createParser({ onEvent: ({ data }) => take(JSON.parse(data)) });
    await response.body
      ?.pipeThrough(new TextDecoderStream())
      .pipeTo(new WritableStream({ write: (text) => parser.feed(text) }));
  }

  async function keepConnected(): Promise<void> {
    current.abort();
    current = new AbortController();
    for (const { signal: abort } = current; !abort.aborted && !document.hidden; ) {
      await connect(abort).catch(() => {
        if (!abort.aborted) connection.value = "lost";
      });
      await new Promise((wake) => setTimeout(wake, RETRY_MS));
    }
  }

  void keepConnected();
  document.addEventListener("visibilitychange", keepConnected);
  return () => {
    document.removeEventListener("visibilitychange", keepConnected);
    current.abort();
  };
}

import { signal } from "@preact/signals";
import type { SerializedError } from "../../../base/errors.ts";
import type { CALLS, STREAMS } from "../../server/operations.ts";

export type { SerializedError };
export type CallName = keyof typeof CALLS;
export type Input<Name extends CallName> = Parameters<(typeof CALLS)[Name]>[1];
export type Output<Name extends CallName> = Awaited<ReturnType<(typeof CALLS)[Name]>>;

type StreamName = keyof typeof STREAMS;
type Streamed<Name extends StreamName> =
  ReturnType<(typeof STREAMS)[Name]> extends AsyncIterable<infer Each> ? Each : never;

export const RETRY_MS = 1500;
const LOST: SerializedError = {
  code: "LOST",
  message: "The dashboard's server does not answer",
  hint: undefined,
  problems: undefined,
};

/**
 * Returns whether an error is unrelated to the request, so that the last answer is still valid and a retry may succeed.
 */
export function isTransient(error: SerializedError | undefined): boolean {
  return ["LOST", "UNAUTHORIZED", "STORE_FAILED"].includes(error?.code ?? "");
}

export const connection = signal<"open" | "lost" | "unauthorized">("open");

// The token is removed from the address at once. Once the server accepts it, it is stored where only this origin can
// read it.
let offered = new URLSearchParams(location.search).get("token");
history.replaceState(null, "", `/${location.hash}`);

const tokenNow = (): string => offered ?? localStorage.getItem("token") ?? "";

async function post(name: string, input: object): Promise<Response> {
  const token = tokenNow();
  const headers = { authorization: `Bearer ${encodeURIComponent(token)}`, "content-type": "application/json" };
  const response = await fetch(`/api/${name}`, { method: "POST", headers, body: JSON.stringify(input) });
  if (response.status !== 401) localStorage.setItem("token", token);
  offered = null;
  connection.value = response.status === 401 ? "unauthorized" : "open";
  return response;
}

/** Rejects with a `SerializedError`. */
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
  /** This is called for each connection, so that a stream can continue from where it broke off. */
  input(): Parameters<(typeof STREAMS)[Name]>[1];
  onResult(result: Streamed<Name>): void;
  onError(error: SerializedError): void;
}

/**
 * Listens to a stream until the returned function is called. A hidden tab disconnects, and catches up when it is shown.
 */
export function listen<Name extends StreamName>(name: Name, { input, onResult, onError }: Listener<Name>): () => void {
  let socket: WebSocket | undefined;
  let timer: number | undefined;

  function disconnect(): void {
    clearTimeout(timer);
    Object.assign(socket ?? {}, { onclose: null, onmessage: null });
    socket?.close();
  }

  function connect(): void {
    disconnect();
    if (document.hidden) return;
    const opened = new WebSocket(`ws://${location.host}/api/${name}`);
    socket = opened;
    opened.onopen = () => opened.send(JSON.stringify({ token: tokenNow(), input: input() }));
    opened.onmessage = ({ data }) => {
      const { result, error }: { result: Streamed<Name>; error?: SerializedError } = JSON.parse(data);
      if (error) onError(error);
      else onResult(result);
    };
    opened.onclose = ({ wasClean }) => {
      if (!wasClean) connection.value = "lost";
      timer = window.setTimeout(connect, RETRY_MS);
    };
  }

  connect();
  document.addEventListener("visibilitychange", connect);
  return () => {
    document.removeEventListener("visibilitychange", connect);
    disconnect();
  };
}

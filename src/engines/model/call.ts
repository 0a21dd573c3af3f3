// One model call, as its supervisor makes it. The reply is the spool's stdout, the model's reasoning is its stderr, and all
// else that is known of the call is in its last record.
import type { IncomingMessage } from "node:http";
import { messageOf } from "../../base/errors.ts";
import { MAX_RESULT_BYTES } from "../../plan/limits.ts";
import type { CallRecord, CallSpec } from "../../process/call.ts";
import { isExpiring } from "../../process/lease.ts";
import type { EndRecord } from "../../process/spool.ts";
import { Capture, redactorFor } from "../../process/supervisor/capture.ts";
import type { JobReport, SupervisorRequest } from "../../process/supervisor/protocol.ts";
import { setAwakeTimeout } from "../../process/supervisor/timeout.ts";
import { SpoolWriter } from "../../process/supervisor/writer.ts";
import { fields, string } from "../lenient-json.ts";
import { BodyReader } from "./body.ts";
import { post } from "./http.ts";
import { PROVIDERS } from "./providers.ts";

/** How often to check whether the call was abandoned. A call has no process, so a signal cannot end it. */
const POLL_MS = 50;
/** How long a server has, after the end of its reply, to tell the usage and close the stream. */
const CLOSING_MS = 10_000;
/** How long to drain a finished response, so that its connection can be reused. */
const DRAIN_MS = 1000;
const LONGEST_ERROR = 16_384;
const KEPT_HEADERS = ["retry-after", "retry-after-ms", "x-should-retry", "location"];

type CallRequest = CallSpec & SupervisorRequest;

class Exchange {
  readonly #request: CallRequest;
  readonly #writer: SpoolWriter;
  readonly #reply: Capture;
  readonly #reasoning: Capture;
  readonly #body: BodyReader;
  readonly #abort = new AbortController();
  readonly #record: CallRecord = {};
  #cause: EndRecord["cause"];
  #isSent = false;
  #errorBody = "";
  #received = 0;

  constructor(request: CallRequest, writer: SpoolWriter) {
    this.#request = request;
    this.#writer = writer;
    this.#reply = new Capture((text) => writer.append("stdout", text), request, MAX_RESULT_BYTES);
    this.#reasoning = new Capture((text) => writer.append("stderr", text), request);
    this.#body = new BodyReader(PROVIDERS[request.call.provider], ({ text, reasoning }) => {
      this.#received += Buffer.byteLength((reasoning ?? "") + (text ?? ""));
      if (reasoning) this.#reasoning.addText(reasoning);
      if (text) this.#reply.addText(text);
    });
    writer.onFault = () => this.#stop("abandoned");
  }

  async run(): Promise<void> {
    const { timeoutMs } = this.#request;
    this.#writer.append("call", "");
    const looking = setInterval(() => this.#stopIfUnwanted(), POLL_MS);
    const cancelTimer = timeoutMs === undefined ? undefined : setAwakeTimeout(timeoutMs, () => this.#stop("timeout"));
    try {
      this.#stopIfUnwanted();
      await this.#exchange();
    } catch (error) {
      // When every address of a host fails, the error has a code and no message.
      const code = string(fields(error).code);
      if (!this.#cause) this.#record.broken = { code, message: this.#excerpt(messageOf(error).trim() || code) };
    }
    clearInterval(looking);
    cancelTimer?.();
    this.#finish();
  }

  async #exchange(): Promise<void> {
    const { url, headers, body } = this.#request.call;
    const onSent = (): void => {
      this.#isSent = true;
    };
    const response = await post(url, { headers, body, signal: this.#abort.signal, onSent });
    const status = response.statusCode ?? 0;
    this.#record.status = status;
    this.#record.headers = this.#keptHeaders(response);
    let isBroken = true;
    try {
      await this.#read(response, status >= 300);
      isBroken = false;
    } finally {
      if (status < 300 && !this.#cause) this.#body.end({ isBroken });
    }
  }

  /** Reads until the reply is over, which may be long before the connection is. */
  #read(response: IncomingMessage, isRefused: boolean): Promise<void> {
    let closing: NodeJS.Timeout | undefined;
    return new Promise<void>((resolve, reject) => {
      const onData = (text: string): void => {
        if (isRefused) this.#errorBody = (this.#errorBody + text).slice(0, 4 * LONGEST_ERROR);
        else this.#body.write(text);
        if (this.#body.isTooLarge || this.#reply.overflowed) this.#stop("overflow");
        if (this.#body.isOver) leave();
        else if (this.#body.stop) closing = closing?.refresh() ?? setTimeout(leave, CLOSING_MS);
      };
      const leave = (): void => {
        const draining = setTimeout(() => response.destroy(), DRAIN_MS).unref();
        response.off("data", onData).once("close", () => clearTimeout(draining));
        resolve();
      };
      response.setEncoding("utf8").on("data", onData).on("end", resolve).on("error", reject);
    }).finally(() => clearTimeout(closing));
  }

  #finish(): void {
    const { stop, error, foreign, usage, isCutShort, isOver } = this.#body;
    const isRefused = Number(this.#record.status) >= 300;
    this.#reasoning.end();
    this.#reply.end();
    if (this.#reply.overflowed) this.#cause ??= "overflow";
    // A newline is added because logs are read a line at a time.
    if (!this.#reply.isEmpty) this.#writer.append("stdout", "\n");
    const call: CallRecord = {
      ...this.#record,
      stop: typeof stop === "object" ? { other: this.#excerpt(stop.other) } : stop,
      error: isRefused ? this.#excerpt(this.#errorBody) : error && this.#excerpt(error),
      foreign: foreign && this.#excerpt(foreign),
      usage,
      isCutShort: (this.#isSent && !isRefused && isCutShort) || undefined,
      lacksStop: (isOver && !stop && !error && foreign === undefined && !this.#record.broken) || undefined,
      bytes: { sent: Buffer.byteLength(this.#request.call.body), received: this.#received },
    };
    const ending: EndRecord = { code: null, signal: null, cause: this.#cause, call, redacted: this.#reply.hasRedacted };
    this.#writer.append("end", JSON.stringify(ending));
  }

  #keptHeaders({ headers }: IncomingMessage): Record<string, string> {
    const kept = KEPT_HEADERS.filter((name) => name in headers);
    return Object.fromEntries(kept.map((name) => [name, this.#excerpt(String(headers[name]))]));
  }

  /** Redacts before it shortens, since shortening first could leave part of a secret. */
  #excerpt(text: string): string {
    return redactorFor(this.#request).end(text).slice(0, LONGEST_ERROR);
  }

  #stopIfUnwanted(): void {
    const { lease } = this.#request;
    // When the lease expires, another machine may make the same call.
    if (lease && isExpiring(lease)) this.#writer.abandon();
    if (this.#writer.isAbandoned) this.#stop("abandoned");
  }

  #stop(cause: EndRecord["cause"]): void {
    this.#cause ??= cause;
    this.#abort.abort();
  }
}

export function runCall(request: CallRequest, supervisor: string): Promise<JobReport> {
  return SpoolWriter.claim(request.spool, supervisor, (writer) => new Exchange(request, writer).run());
}

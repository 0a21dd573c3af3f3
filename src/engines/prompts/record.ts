import { sha256 } from "../../base/json.ts";
import type { Host } from "../../process/host.ts";
import type { EngineRequest, SharedText, UnitContext, UnitControl } from "../../process/unit.ts";
import type { Message } from "../conversation.ts";

/** The items of a map share their context, so their common text is redacted and hashed once. */
const lastShared = new WeakMap<UnitContext, { given: string; kept: SharedText }>();

/** Records a prompt as it is sent. Its `shared` part is stored once for all the units that send it. */
export function recordPrompt(
  { context }: EngineRequest,
  control: UnitControl,
  host: Host,
  { shared, own }: Message,
): void {
  if (shared === "") return void control.emit({ type: "prompt", text: own });
  let known = lastShared.get(context);
  if (known?.given !== shared) {
    const text = host.redact(shared);
    known = { given: shared, kept: { text, digest: sha256(text).slice(0, 20) } };
    lastShared.set(context, known);
  }
  control.emit({ type: "prompt", text: own, shared: known.kept });
}

import { MessageSquare } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { call } from "../lib/api.ts";
import { useQuery } from "../lib/hooks.ts";
import { Dialog } from "../parts/dialog.tsx";
import { plain } from "../parts/text.tsx";

const POLL_MS = 2000;

/** Sends a message to the unit's agent. The button shows only while that agent is working on this machine. */
export function Tell({ run, unit, isRunning }: { run: string; unit: string; isRunning: boolean }): JSX.Element {
  const working = useQuery("workingAgent", { run, unit }, { everyMs: isRunning ? POLL_MS : undefined }).data;
  // The dialog keeps the agent that it was opened for, so a message never reaches a later try.
  const [agent, setAgent] = useState<string>();
  const send = async (name: string, text: string): Promise<{ title: string; lines: string[] }> => {
    const { delivered, redacted } = await call("tell", { run, unit: name, text });
    const title = delivered ? `You told ${name}` : `${name} gets your message when the run is resumed`;
    return { title, lines: redacted ? ["A secret in the message was redacted."] : [] };
  };
  return (
    <>
      {working && (
        <button type="button" class="small" onClick={() => setAgent(working)}>
          <MessageSquare />
          Tell the agent
        </button>
      )}
      {agent && (
        <Dialog
          title={`Tell ${plain(agent)}`}
          onClose={() => setAgent(undefined)}
          draft={`tell ${run} ${unit}`}
          action={{ label: "Send", failure: `${agent} was not told`, run: ({ message = "" }) => send(agent, message) }}
        >
          <label>
            The agent is interrupted, and continues its conversation with this message.
            <textarea name="message" required rows={4} />
          </label>
        </Dialog>
      )}
    </>
  );
}

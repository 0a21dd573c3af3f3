import type { JSX } from "preact";
import { useRef, useState } from "preact/hooks";
import type { RunHead } from "../../../runs/index.ts";
import { call } from "../lib/api.ts";
import { isGoing } from "../lib/format.ts";
import { useQuery } from "../lib/hooks.ts";
import type { LiveRun } from "../lib/live.ts";
import { go, link } from "../lib/route.ts";
import { Dialog } from "../parts/dialog.tsx";
import { Loaded } from "../parts/states.tsx";
import { plain } from "../parts/text.tsx";

const TONES = { reuse: "completed", partly: "waiting", run: "running" };

export function canRerun({ isCode, parent, status }: RunHead): boolean {
  return !isCode && parent === null && !isGoing(status);
}

/** A rerun starts only if its preview is still true. Otherwise it is refused, and the preview is made again. */
export function Rerun({
  run: { head, steps: known },
  from: first = "",
  onClose,
}: {
  run: LiveRun;
  from?: string;
  onClose(): void;
}): JSX.Element {
  const [from, setFrom] = useState(first);
  const [refusals, setRefusals] = useState(0);
  const input = { run: head.id, from: from || undefined };
  const preview = useQuery("rerunSteps", input, { version: refusals });
  // A refused preview has no choices, and may ask for one, so the list starts with the steps of this run.
  const choices = useRef([...known.keys()]);
  choices.current = preview.data?.choices ?? choices.current;
  const run = async (): Promise<{ title: string; page: string }> => {
    const started = await call("rerun", { ...input, shown: preview.data?.digest ?? "" });
    go(link(["runs", started]));
    return { title: `You started this rerun of ${head.id.slice(0, 8)}`, page: `runs/${started}` };
  };
  const onRefusal = (): void => setRefusals(refusals + 1);
  return (
    <Dialog
      title={`Rerun ${head.workflow}`}
      onClose={onClose}
      action={{ label: "Start the rerun", failure: "No rerun was started", isDisabled: !preview.data, run, onRefusal }}
    >
      <p>A new run from the workflow as it is now. It reuses each result that no edit reaches.</p>
      <label>
        Run again from
        <select value={from} onChange={({ currentTarget }) => setFrom(currentTarget.value)}>
          <option value="">What has changed or failed</option>
          {[...new Set([...choices.current, from])].filter(Boolean).map((id) => (
            <option key={id}>{id}</option>
          ))}
        </select>
      </label>
      <Loaded query={preview}>
        {({ steps, files }) => (
          <div class="card scrolls">
            <table>
              <tbody>
                {steps.map(({ path, action, why }) => (
                  <tr key={path.join("/")}>
                    <td>
                      <span class={`pill ${TONES[action]}`}>{action}</span>
                    </td>
                    <td>{path.join("/")}</td>
                    <td class="soft wraps">{path.join("/") === from ? "you chose it" : why}</td>
                  </tr>
                ))}
                {files.map((file) => (
                  <tr key={`file ${file}`}>
                    <td>
                      <span class={`pill ${TONES.run}`}>put back</span>
                    </td>
                    <td class="wraps">{plain(file)}</td>
                    <td class="soft wraps">Rewind can undo this</td>
                  </tr>
                ))}
              </tbody>
            </table>
          </div>
        )}
      </Loaded>
    </Dialog>
  );
}

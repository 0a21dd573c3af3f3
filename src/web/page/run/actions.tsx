import { Play, Radio, RotateCcw, Square } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { RunHead } from "../../../app/index.ts";
import { call } from "../lib/api.ts";
import { isGoing, number } from "../lib/format.ts";
import { useQuery } from "../lib/hooks.ts";
import type { LiveRun } from "../lib/live.ts";
import { go, link } from "../lib/route.ts";
import { Dialog } from "../parts/dialog.tsx";
import { Loaded } from "../parts/states.tsx";

interface Closable {
  onClose(): void;
}

const LIMITS = { maxUnits: "units", maxTokens: "tokens", maxCostUsd: "dollars" };
const REUSE_TONES = { reuse: "completed", partly: "waiting", run: "running" };

export function canRerun({ isCode, parent, status }: RunHead): boolean {
  return !isCode && parent === null && !isGoing(status);
}

export function Actions({ run }: { run: LiveRun }): JSX.Element {
  const { head } = run;
  const { status, isCode, canResume } = head;
  const [open, setOpen] = useState<string>();
  const onClose = (): void => setOpen(undefined);
  const buttons = [
    ["Signal", Radio, head.signals.length > 0 || (isCode && isGoing(status))],
    ["Resume", Play, canResume],
    ["Rerun", RotateCcw, canRerun(head)],
    ["Cancel", Square, isGoing(status) || status === "interrupted"],
  ] as const;
  return (
    <div class="buttons">
      {buttons.map(
        ([label, Icon, isShown]) =>
          isShown && (
            <button key={label} type="button" onClick={() => setOpen(label)}>
              <Icon />
              {label}
            </button>
          ),
      )}
      {open === "Signal" && <Signal head={head} onClose={onClose} />}
      {open === "Resume" && <Resume head={head} onClose={onClose} />}
      {open === "Rerun" && <Rerun run={run} onClose={onClose} />}
      {open === "Cancel" && (
        <Dialog
          title={`Cancel ${head.workflow}?`}
          onClose={onClose}
          action={{ label: "Cancel the run", isDanger: true, run: () => call("cancel", { run: head.id }) }}
        >
          <p>Its processes and its children end. What has finished is kept, and the run can be resumed.</p>
        </Dialog>
      )}
    </div>
  );
}

function Signal({ head: { id, signals }, onClose }: { head: RunHead } & Closable): JSX.Element {
  const run = ({ name = "", payload = "" }): Promise<unknown> => call("signal", { run: id, name, payload });
  return (
    <Dialog title="Send a signal" onClose={onClose} action={{ label: "Send", run }}>
      <label>
        Name
        <input name="name" required defaultValue={signals[0]} list="signals" autocomplete="off" />
      </label>
      <datalist id="signals">
        {signals.map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
      <label>
        Payload, as JSON. A secret in it is replaced by [redacted]
        <textarea name="payload" class="mono" rows={4} placeholder="null" spellcheck={false} />
      </label>
    </Dialog>
  );
}

function Resume({ head: { id, workflow, spent, queue }, onClose }: { head: RunHead } & Closable): JSX.Element {
  const run = ({ limit = "" }): Promise<unknown> =>
    call("resume", { run: id, ...(spent && { [spent.limit]: Number(limit) }) });
  const where = queue === undefined ? "in the background, in its own folder" : `on the queue ${queue}`;
  return (
    <Dialog title={`Resume ${workflow}?`} onClose={onClose} action={{ label: "Resume the run", run }}>
      <p>It goes on from where it stopped, {where}. Nothing that has finished runs again.</p>
      {spent && (
        <label>
          New limit, in {LIMITS[spent.limit]}. It has used {number(spent.used)}
          <input
            name="limit"
            type="number"
            required
            min={spent.used}
            defaultValue={Math.ceil(spent.used * 200) / 100 || 1}
            step={spent.limit === "maxCostUsd" ? "any" : 1}
          />
        </label>
      )}
    </Dialog>
  );
}

export function Rerun({ run, from: first = "", onClose }: { run: LiveRun; from?: string } & Closable): JSX.Element {
  const [from, setFrom] = useState(first);
  const input = { run: run.head.id, from: from || undefined };
  const preview = useQuery("rerunSteps", input);
  const start = async (): Promise<void> => go(link(["runs", await call("rerun", input)]));
  return (
    <Dialog
      title={`Rerun ${run.head.workflow}`}
      onClose={onClose}
      action={{ label: "Start the rerun", isDisabled: !preview.data, run: start }}
    >
      <p>A new run from today's source. It reuses each result that no edit reaches.</p>
      <label>
        Run again from
        <select value={from} onChange={({ currentTarget }) => setFrom(currentTarget.value)}>
          <option value="">What has changed or failed</option>
          {[...run.steps.keys()].map((id) => (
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
                      <span class={`pill ${REUSE_TONES[action]}`}>{action}</span>
                    </td>
                    <td>{path.join("/")}</td>
                    <td class="soft wraps">{why}</td>
                  </tr>
                ))}
                {files.map((file) => (
                  <tr key={`file ${file}`}>
                    <td>
                      <span class={`pill ${REUSE_TONES.run}`}>put back</span>
                    </td>
                    <td class="wraps">{file}</td>
                    <td class="soft wraps">pawl rewind --undo reverses this</td>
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

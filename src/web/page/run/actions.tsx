import { History, Play, Radio, RotateCcw, Square } from "lucide-preact";
import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { RunHead } from "../../../runs/index.ts";
import { call } from "../lib/api.ts";
import { isGoing, number } from "../lib/format.ts";
import type { LiveRun } from "../lib/live.ts";
import { Dialog } from "../parts/dialog.tsx";
import { canRerun, Rerun } from "./rerun.tsx";
import { Rewind } from "./rewind.tsx";

interface DialogProps {
  head: RunHead;
  onClose(): void;
}

const LIMITS = { maxUnits: "units", maxTokens: "tokens", maxCostUsd: "dollars" };

export function Actions({ run }: { run: LiveRun }): JSX.Element {
  const { head } = run;
  const { status, isCode, canResume, canRewind } = head;
  // A dialog keeps the run as it was when it was opened, so that nothing in it changes under the reader.
  const [open, setOpen] = useState<{ label: string; head: RunHead }>();
  const onClose = (): void => setOpen(undefined);
  const buttons = [
    ["Signal", Radio, head.signals.length > 0 || (isCode && isGoing(status))],
    ["Resume", Play, canResume],
    ["Rerun", RotateCcw, canRerun(head)],
    ["Rewind", History, canRewind],
    ["Cancel", Square, isGoing(status) || status === "interrupted"],
  ] as const;
  return (
    <div class="buttons">
      {buttons.map(
        ([label, Icon, isShown]) =>
          isShown && (
            <button key={label} type="button" onClick={() => setOpen({ label, head })}>
              <Icon />
              {label}
            </button>
          ),
      )}
      {open?.label === "Signal" && <Signal head={open.head} onClose={onClose} />}
      {open?.label === "Resume" && <Resume head={open.head} onClose={onClose} />}
      {open?.label === "Rerun" && <Rerun run={run} onClose={onClose} />}
      {open?.label === "Rewind" && <Rewind run={run} onClose={onClose} />}
      {open?.label === "Cancel" && <Cancel head={open.head} onClose={onClose} />}
    </div>
  );
}

function Cancel({ head: { id, workflow }, onClose }: DialogProps): JSX.Element {
  const run = async (): Promise<{ title: string }> => {
    const status = await call("cancel", { run: id });
    return {
      title: status === "canceled" ? "You canceled the run" : `The run had already ${status}, so nothing was canceled`,
    };
  };
  return (
    <Dialog
      title={`Cancel ${workflow}?`}
      onClose={onClose}
      action={{ label: "Cancel the run", failure: "The run was not canceled", isDanger: true, run }}
    >
      <p>Its processes and its children end. What has finished is kept, and the run can be resumed.</p>
    </Dialog>
  );
}

function Signal({ head: { id, signals }, onClose }: DialogProps): JSX.Element {
  const run = async ({ name = "", payload = "" }): Promise<{ title: string }> => {
    await call("signal", { run: id, name, payload, isAwaited: signals.includes(name) });
    return { title: `You sent the signal ${name}` };
  };
  return (
    <Dialog
      title="Send a signal"
      onClose={onClose}
      draft={`signal ${id}`}
      action={{ label: "Send", failure: "The signal was not sent", run }}
    >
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

function Resume({ head: { id, workflow, spent, queue }, onClose }: DialogProps): JSX.Element {
  const [haveFilesChanged, setFilesChanged] = useState(false);
  const run = async ({ limit = "", keepFiles = "" }): Promise<{ title: string; lines: string[] }> => {
    const raise = spent && { [spent.limit]: Number(limit) };
    return {
      title: "You resumed the run",
      lines: await call("resume", { run: id, ...raise, keepFiles: keepFiles !== "" }),
    };
  };
  const onRefusal = ({ code }: { code: string }): void => setFilesChanged((known) => known || code === "TREE_CHANGED");
  const where = queue === undefined ? "in the background, in its own folder" : `on the queue ${queue}`;
  return (
    <Dialog
      title={`Resume ${workflow}?`}
      onClose={onClose}
      action={{ label: "Resume the run", failure: "The run was not resumed", run, onRefusal }}
    >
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
      {haveFilesChanged && (
        <label class="inline">
          <input type="checkbox" name="keepFiles" />
          Go on with the files as they are now
        </label>
      )}
    </Dialog>
  );
}

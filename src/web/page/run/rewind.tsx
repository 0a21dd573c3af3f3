import type { JSX } from "preact";
import { useState } from "preact/hooks";
import { call } from "../lib/api.ts";
import { count } from "../lib/format.ts";
import type { LiveRun } from "../lib/live.ts";
import { Dialog } from "../parts/dialog.tsx";

/** This value cannot be mistaken for a step, since no step's id has a space. */
const UNDO = "the last rewind";

export function Rewind({
  run: { head, steps },
  to = "",
  onClose,
}: {
  run: LiveRun;
  to?: string;
  onClose(): void;
}): JSX.Element {
  const [choices] = useState(
    [...steps.values()].filter(({ end, status }) => end !== undefined && status !== "skipped"),
  );
  const [target, setTarget] = useState(to);
  const run = async (): Promise<{ title: string; lines: string[] }> => {
    const how = target === UNDO ? { undo: true } : { step: target || undefined };
    const { files, ignored, keepsCommits } = await call("rewind", { run: head.id, ...how });
    return {
      title: files.length === 0 ? "No file had to be put back" : `You put back ${count(files.length, "file")}`,
      lines: [
        ...files,
        ...ignored.map((file) => `${file} is ignored by git, so it stays as it is`),
        ...(keepsCommits ? ["The commits that the run made stay."] : []),
      ],
    };
  };
  return (
    <Dialog
      title={`Rewind ${head.workflow}`}
      onClose={onClose}
      action={{ label: "Put the files back", failure: "No file was put back", isDanger: true, run }}
    >
      <p>
        This takes back what the run changed in <code>{head.folder}</code>. Your own edits stay, and it can be undone
        here.
      </p>
      <label>
        Put the files back as they were
        <select value={target} onChange={({ currentTarget }) => setTarget(currentTarget.value)}>
          <option value="">Before the run</option>
          {choices.map(({ id }) => (
            <option key={id} value={id}>
              After {id}
            </option>
          ))}
          <option value={UNDO}>Before the last rewind, to undo it</option>
        </select>
      </label>
    </Dialog>
  );
}

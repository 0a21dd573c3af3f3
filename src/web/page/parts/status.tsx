import {
  Ban,
  CircleAlert,
  CircleCheck,
  CircleDashed,
  CircleMinus,
  CirclePause,
  CircleX,
  Clock,
  LoaderCircle,
  type LucideIcon,
  OctagonAlert,
} from "lucide-preact";
import type { JSX } from "preact";
import type { StepStatus } from "../../../runs/index.ts";
import { number } from "../lib/format.ts";

// Each status has its own shape, so that colour is never the only sign.
const ICONS: Record<StepStatus, LucideIcon> = {
  pending: CircleDashed,
  running: LoaderCircle,
  waiting: Clock,
  blocked: OctagonAlert,
  interrupted: CirclePause,
  completed: CircleCheck,
  failed: CircleX,
  canceled: Ban,
  skipped: CircleMinus,
};

/** `failures` counts the tolerated failures. A completed step that has any gets a warning icon. */
export function StatusIcon({ status, failures = 0 }: { status: StepStatus; failures?: number }): JSX.Element {
  if (status === "completed" && failures > 0)
    return <CircleAlert class="status-icon blocked" role="img" aria-label="completed with failures" />;
  const Icon = ICONS[status];
  return <Icon class={`status-icon ${status}`} role="img" aria-label={status} />;
}

export function Status({ status }: { status: StepStatus }): JSX.Element {
  const Icon = ICONS[status];
  return (
    <span class={`pill ${status}`}>
      <Icon class={`status-icon ${status}`} />
      {status}
    </span>
  );
}

/** Shows the number of failures that did not stop a run, beside its status. */
export function Tolerated({ count }: { count: number | undefined }): JSX.Element | null {
  return count ? <span class="pill failed">{number(count)} failed</span> : null;
}

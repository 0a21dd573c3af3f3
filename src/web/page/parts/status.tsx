import {
  Ban,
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
import type { StepStatus } from "../../../app/index.ts";

// Each has a shape of its own, so that colour is never the only sign.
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

export function StatusIcon({ status }: { status: StepStatus }): JSX.Element {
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

import type { StepStatus } from "../../runs/index.ts";
import { type Span, type Tone, toned } from "../text.ts";

const STYLES: Record<StepStatus, { mark: string; tone: Tone }> = {
  pending: { mark: "○", tone: "dim" },
  running: { mark: "●", tone: "cyan" },
  interrupted: { mark: "◌", tone: "yellow" },
  waiting: { mark: "◇", tone: "yellow" },
  blocked: { mark: "!", tone: "yellow" },
  completed: { mark: "✓", tone: "green" },
  failed: { mark: "✗", tone: "red" },
  canceled: { mark: "⊘", tone: "yellow" },
  skipped: { mark: "–", tone: "dim" },
};

/** Gives text the colour of a status. */
export function inTone(status: StepStatus, text: string): Span {
  return toned(STYLES[status].tone, text);
}

export function mark(status: StepStatus): Span {
  return inTone(status, STYLES[status].mark);
}

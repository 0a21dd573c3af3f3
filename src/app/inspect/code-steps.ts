// A durable function has no plan and writes no notes, so its steps are known from the kernel's events alone.
import type { Note } from "../../flow/notes.ts";
import { type News, type StepEvent, StepState } from "./step-state.ts";

function endOf(event: StepEvent): Note | undefined {
  const ended = { type: "ended", step: event.name } as const;
  if (event.type === "step.completed") return { ...ended, status: "completed", final: true, sound: true };
  if (event.type !== "step.failed") return undefined;
  const { error } = event.data;
  return { ...ended, status: error.blocked ? "blocked" : "failed", error, final: false, sound: false };
}

export function applyCodeEvent(steps: Map<string, StepState>, event: StepEvent): News | undefined {
  const { name: step } = event;
  const state = steps.get(step) ?? new StepState(step);
  steps.set(step, state);
  const started = state.isGoing ? undefined : state.applyNote({ type: "started", step }, event);
  const news = state.applyEvent(event, { step });
  const end = endOf(event);
  return end ? state.applyNote(end, event) : (news ?? started);
}

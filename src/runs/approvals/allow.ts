import { PawlError } from "../../base/errors.ts";
import type { Answer } from "../../flow/notes.ts";
import { isPlainCommand } from "../../plan/command-text.ts";
import { isOpen } from "../../views/inspect/asks.ts";
import { asksOf, send } from "../asks/answers.ts";
import { redactorOf } from "../credentials.ts";
import type { Session } from "../session.ts";

/** Lets each agent that was denied a tool continue, with these commands allowed for the rest of its unit. */
export async function allowCommands(session: Session, id: string, commands: string[], hint?: string): Promise<void> {
  const invalid = commands.find((command) => !isPlainCommand(command));
  if (invalid !== undefined) {
    throw new PawlError("USAGE", `--allow takes the first words of a command, not ${JSON.stringify(invalid)}`, {
      hint: 'Write it with no ( ) * or \\ in it, as in --allow "npm run migrate".',
    });
  }
  const asks = [...(await asksOf(session.kernel, id, "question")).values()];
  const waiting = asks.filter((ask) => ask.note.denied !== undefined && isOpen(ask));
  if (waiting.length === 0) {
    throw new PawlError("NO_QUESTION", `No agent of run ${id} is waiting because a tool was refused`, {
      hint: "Add the command to the step's `allow`, and use `pawl rerun`.",
    });
  }
  const answer: Answer = { approved: false, allow: commands, reason: (await redactorOf(session, id))(hint) };
  for (const ask of waiting) await send(session.kernel, ask, answer);
}

import type { Context } from "../context.ts";
import type { Declare, Finish } from "./shared.ts";

const FOR_AGENTS = `## Pawl

This project keeps its skills, notes and workflows in Pawl. Every command takes \`--json\`.

- Before a task, run \`pawl search "<the task>"\`, and load only what fits with \`pawl show <ref>\`.
- Afterwards, say how it went: \`pawl feedback <ref> --positive\`, or \`--negative -m "<what was wrong>"\`.
- Keep what the next agent should know: \`pawl remember "<note>"\`.
- Start a workflow with \`pawl run <ref>\`. If it stops short, it prints the command that continues it.
- When a run has units for you, \`pawl brief\` gives them, and \`pawl report <run> <unit>\` takes each result.
- To write a workflow, first read \`pawl show skills/pawl-workflows\`.
- \`pawl approve\`, \`pawl reject\`, \`pawl trust\` and \`pawl proposal accept\` are for a person. Ask, and never run them yourself.
`;

export function declareMcp(declare: Declare, finish: Finish, context: Context): void {
  const mcp = declare(
    "mcp",
    "Serve the library and runs to an agent, over stdio",
    "mcp",
    "help agents >> AGENTS.md    # for an agent with a shell",
  ).action(async () => finish((await import("../commands/mcp.ts")).mcp(context)));
  // This hidden command exists only as a topic for `pawl help`.
  mcp.parent
    ?.command("agents", { hidden: true })
    .configureHelp({ formatHelp: () => FOR_AGENTS })
    .action((_options, topic) => topic.help());
}

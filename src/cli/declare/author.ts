import type { Context } from "../context.ts";
import { type Declare, ENGINE, type Finish, WORKFLOW } from "./shared.ts";

const authoring = (): Promise<typeof import("../commands/author.ts")> => import("../commands/author.ts");

export function declareAuthoring(declare: Declare, finish: Finish, context: Context): void {
  declare(
    "new",
    "Write a starter workflow, or copy one to edit",
    "new review",
    "new ci/release.md",
    "new --from workflows/fix-issue",
  )
    .argument("[name]", "a name in .pawl/workflows, or a path that ends in .md (default: that of --from)")
    .option("--from <workflow>", "copy this file or ref")
    .action(async (name, options) => finish((await authoring()).create(context, name, options)));

  declare("check", "Check workflows, tasks and skills without running them", "check", "check review.md")
    .argument("[paths...]", "files, refs or folders (default: this folder)")
    .action(async (paths) => finish((await authoring()).check(context, paths)));

  declare("plan", "Show the frozen plan that a run would follow", "plan review.md", "plan review.md --mermaid")
    .argument("<workflow>", WORKFLOW)
    .option("--mermaid", "print a Mermaid flowchart")
    .option("--engine <name>", ENGINE)
    .action(async (target, options) => finish((await authoring()).plan(context, target, options)));
}

export function declareOthers(declare: Declare, finish: Finish, context: Context): void {
  declare("doctor", "Check this machine's set-up", "doctor").action(async () =>
    finish((await authoring()).doctor(context)),
  );
}

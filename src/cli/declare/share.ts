import type { Context } from "../context.ts";
import { type Declare, type Finish, repeated, WORKFLOW } from "./shared.ts";

const sharing = (): Promise<typeof import("../commands/share.ts")> => import("../commands/share.ts");

export function declareSharing(declare: Declare, finish: Finish, context: Context): void {
  declare(
    "add",
    "Add a bundle of assets, and pin it",
    "add github:acme/skills#v2 --name team",
    "add npm:@acme/skills@1",
    "add ../skills",
  )
    .argument("<source>", "a folder, github:owner/repo#tag, a git URL, npm:name@version, or a tarball")
    .option("--name <name>", "what refs call it, as in name//skills/review")
    .option("--user", "add it for all of your projects, and not to this one's lock file")
    .action(async (source, options) => finish((await sharing()).add(context, source, options)));

  declare("install", "Fetch the bundles that the lock file pins", "install").action(async () =>
    finish((await sharing()).bundles(context, { install: true })),
  );

  declare(
    "update",
    "Pin bundles anew, and show what changed",
    "update --dry-run --diff",
    "update team --to github:acme/skills#v3",
  )
    .argument("[bundles...]", "their names (default: all)")
    .option("--to <source>", "follow another tag, version or source")
    .option("--diff", "show the changed lines too")
    .option("--dry-run", "leave the lock file as it is")
    .action(async (names, options) => finish((await sharing()).update(context, names, options)));

  declare("remove", "Take a bundle out of the library", "remove team")
    .argument("<bundle>", "its name")
    .action(async (name) => finish((await sharing()).remove(context, name)));

  declare("bundles", "List the added bundles", "bundles").action(async () =>
    finish((await sharing()).bundles(context, { install: false })),
  );

  declare("trust", "Show what a bundle's workflow executes, and allow it", "trust team//workflows/release")
    .argument("<workflow>", WORKFLOW)
    .option("-y, --yes", "do not ask, even on a terminal")
    .option("--dry-run", "only show it")
    .action(async (target, options) => finish((await sharing()).trust(context, target, options)));

  declare("pack", "Write assets to a tarball, without env files or secrets", "pack", "pack .pawl -o team.tgz")
    .argument("[folder]", "a folder, or a bundle's name (default: this project)")
    .option("-o, --output <file>", "where to write it (default: <name>.tgz)")
    .action(async (what, options) => finish((await sharing()).pack(context, what, options)));

  declare(
    "sync",
    "Copy skills into the agents' own folders",
    "sync team//skills/review",
    "sync team --agent gemini",
    "sync",
  )
    .argument("[skills...]", "refs, or bundles' names (default: bring earlier copies up to date)")
    .option(
      "--agent <name>",
      "claude, codex, opencode, gemini, copilot or cursor; repeat it (default: claude and codex)",
      repeated,
    )
    .option("--user", "use the agents' folders in your home folder")
    .option("--remove", "remove the copies")
    .action(async (skills, options) => finish((await sharing()).sync(context, skills, options)));
}

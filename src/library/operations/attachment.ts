import { dirname, relative } from "node:path";
import { PawlError } from "../../base/errors.ts";
import type { Attachment } from "../../plan/resolver.ts";
import type { Asset } from "../catalog.ts";
import { isWithin } from "../disk.ts";
import { splitParts } from "../frontmatter.ts";
import { loadAsset } from "../load.ts";
import { isPrivate } from "../refs.ts";

/**
 * Prepares an asset to be attached to a prompt. The project's absolute path is left out, so that a moved project can
 * reuse its results.
 */
export function attachmentOf(asset: Asset, heading: string | undefined, project: string): Attachment {
  const { ref, type, path } = asset;
  if (isPrivate(type)) {
    throw new PawlError("WORKFLOW_INVALID", `${ref} holds values that no prompt may show`, {
      hint: "Give them to the unit with `env`.",
    });
  }
  const { text, description, files } = loadAsset(asset, heading);
  // These types keep their frontmatter, because it is their main content.
  const isWhole = type === "workflow" || type === "task" || type === "script";
  const folder = dirname(path);
  return {
    ref,
    path,
    text: (isWhole ? text : splitParts(text).body).trim() || description,
    folder: isWithin(folder, project) ? `${relative(project, folder) || "."}, from the project's top` : folder,
    files,
  };
}

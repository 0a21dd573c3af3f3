import type { McpServer } from "@modelcontextprotocol/server";
import * as v from "valibot";
import type { App } from "../runs/index.ts";
import { addTool, described, READ_ONLY } from "./tool.ts";

const ref = described(v.string(), "A ref that search gave, such as skills/review or team//workflows/release");

export function addLibraryTools(server: McpServer, app: App): void {
  /** An agent is told once that the embedding model cannot be used, and not with every search. */
  let lastNotice: string | undefined;

  addTool(server, "search", {
    description:
      "Find this team's skills, workflows, commands, scripts and notes. It gives refs and descriptions, best first.",
    annotations: READ_ONLY,
    input: {
      query: described(v.string(), "Keywords, or the whole task"),
      type: v.optional(described(v.string(), "Only this type, such as skill, workflow or memory")),
      limit: v.optional(v.pipe(v.number(), v.integer(), v.minValue(1), v.maxValue(100)), 10),
    },
    async call({ query, ...options }) {
      let notice: string | undefined;
      const hits = await app.search(query, { ...options, onNotice: (text) => (notice = text) });
      const isNew = notice !== undefined && notice !== lastNotice;
      lastNotice = notice;
      return isNew ? [hits, notice] : [hits];
    },
  });

  addTool(server, "show", {
    description:
      "Load an asset: first its path, files and sections, then its text. End the ref with #heading for one section.",
    annotations: READ_ONLY,
    input: { ref },
    async call(input) {
      const { text, ...facts } = await app.show(input.ref);
      return text ? [facts, text] : [facts];
    },
  });

  addTool(server, "feedback", {
    description:
      "Say whether an asset that you used helped. It moves the asset's rank, and a reason can become a proposed edit.",
    annotations: { destructiveHint: false, openWorldHint: false },
    input: { ref, helpful: v.boolean(), reason: v.optional(described(v.string(), "What was wrong or missing")) },
    call: async (input) => [await app.feedback(input.ref, input.helpful, input.reason)],
  });
}

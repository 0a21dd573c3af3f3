import type { Plan, Step } from "../../runs/index.ts";
import { directWaits } from "../../views/waits.ts";
import { branches, childOf } from "./plan.ts";

/** Quotes a label, and replaces anything that Mermaid might read as syntax or markup with an entity. */
function label(text: string): string {
  return `"${text.replace(/[^\w ().,/\u{a0}-\u{10ffff}-]/gu, (sign) => `#${sign.codePointAt(0)};`) || " "}"`;
}

function shape(step: Step): string {
  const notes = [
    step.condition && "when",
    step.kind === "ask" && "ask",
    step.kind === "map" && (step.graph?.needs ? "graph" : "map"),
    "repeat" in step && "repeat",
    "gate" in step && "gate",
    "cleanup" in step && "cleanup",
    step.if && `if ${step.if}`,
  ].filter(Boolean);
  const text = label(notes.length > 0 ? `${step.id} (${notes.join(", ")})` : step.id);
  if (step.kind === "route") return `{${text}}`;
  return "unit" in step ? `[${text}]` : `([${text}])`;
}

function graph({ steps }: Plan, prefix: string): string[] {
  // Nodes are numbered, because ids such as `end` and `class` are Mermaid's own words.
  const node = (id: string): string => `${prefix}${steps.findIndex((step) => step.id === id)}`;
  const nodes = steps.flatMap((step) => {
    const child = childOf(step);
    if (!child) return [`${node(step.id)}${shape(step)}`];
    const inside = graph(child, `${node(step.id)}_`).map((line) => `  ${line}`);
    return [`subgraph ${node(step.id)}${shape(step)}`, ...inside, "end"];
  });
  const chosen = steps.flatMap((route) =>
    route.kind === "route" ? branches(route).map(({ match, step }) => ({ from: route.id, match, to: step })) : [],
  );
  const waits = [...directWaits(steps)]
    .flatMap(([to, sources]) => sources.map((from) => ({ from, to })))
    .filter(({ from, to }) => !chosen.some((branch) => branch.from === from && branch.to === to));
  return [
    ...nodes,
    ...waits.map(({ from, to }) => `${node(from)} --> ${node(to)}`),
    ...chosen.map(
      ({ from, match, to }) => `${node(from)} -->|${label(match)}| ${to === null ? `${prefix}end(("end"))` : node(to)}`,
    ),
  ];
}

export function mermaid(plan: Plan): string {
  return ["flowchart TD", ...graph(plan, "s")].join("\n  ");
}

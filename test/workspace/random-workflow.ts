// Random workflows whose steps edit, create and delete shared files, and whose results depend on all that they can see.
import type { Random } from "../simulation/random.ts";
import { workflow } from "../support/pawl.ts";

const SHARED = ["f0", "f1", "f2", "d/f3"];
const ARTIFACT = "$PAWL_ARTIFACTS/notes";

/** One command. `word` is what an edit changes. */
interface Action {
  id: string;
  word: string;
  does: "append" | "replace" | "delete" | "chmod" | "mkdir" | "read";
  file: string;
}

/** A part of a workflow that all others come wholly before or after. */
export type Segment = { id: string } & (
  | { kind: "plain"; action: Action; isolated: boolean; isGuarded?: boolean }
  | { kind: "service"; action: Action }
  | { kind: "graph"; action: Action; items: { id: string; needs: string[] }[] }
  | { kind: "gate"; action: Action; isolated: boolean; tries: number; check: string; writes: boolean }
  | { kind: "loop"; action: Action; rounds: number; until: string; isByField: boolean }
  | { kind: "map"; action: Action; isolated: boolean; items: string[]; gated: boolean }
  | { kind: "parallel"; left: Action[]; right: Action }
  | { kind: "route"; even: Action; odd: Action }
  | { kind: "child"; isolated: boolean; isGroup: boolean; segments: Segment[] }
);

export interface RandomWorkflow {
  segments: Segment[];
  handler?: { action: Action; if: "always" | "failed" };
}

const DOES = ["append", "append", "append", "replace", "delete", "chmod", "mkdir", "read"] as const;

export class Generator {
  readonly #random: Random;
  #count = 0;

  constructor(random: Random) {
    this.#random = random;
  }

  workflow(): RandomWorkflow {
    const random = this.#random;
    const handler = random.chance(0.3) ? { action: this.#action(), if: random.pick(["always", "failed"]) } : undefined;
    return { segments: random.list(2, 4, () => this.#segment(true)), handler };
  }

  /** Changes a copy. `spared` is the executions that this edit gives no cause to repeat, in the segment that it is in. */
  edit(before: RandomWorkflow): { after: RandomWorkflow; at: number; spared: string[] } {
    const random = this.#random;
    const after = structuredClone(before);
    const { segments } = after;
    const at = random.int(0, segments.length - 1);
    const how = random.pick(["edit", "edit", "edit", "edit", "insert", "remove", "swap"]);
    if (how === "insert") segments.splice(at, 0, this.#segment(true));
    else if (how === "remove" && segments.length > 1) segments.splice(at, 1);
    else if (how === "swap" && at > 0) segments.splice(at - 1, 2, segments[at], segments[at - 1]);
    else return { after, at, spared: this.#editSegment(segments[at]) };
    return { after, at, spared: [] };
  }

  #editSegment(segment: Segment): string[] {
    const random = this.#random;
    const reword = (action: Action) => Object.assign(action, { word: this.#name("w"), does: random.pick(DOES) });
    if (segment.kind === "gate" && random.chance(0.6)) {
      Object.assign(segment, { check: this.#name("c"), tries: random.int(1, 2) });
      return [`${segment.action.id} try 1`];
    }
    if (segment.kind === "loop" && !segment.isByField && random.chance(0.6)) {
      Object.assign(segment, { until: this.#name("u"), rounds: random.int(1, 3) });
      return [`${segment.action.id} try 1`];
    }
    if (segment.kind === "map" && random.chance(0.6)) {
      const index = random.int(0, segment.items.length - 1);
      segment.items[index] = this.#name("i");
      const isOneByOne = segment.isolated || segment.action.does === "read";
      return isOneByOne
        ? segment.items.filter((_item, at) => at !== index).map((item) => `${segment.action.id} ${item}`)
        : [];
    }
    if (segment.kind === "child") {
      const at = random.int(0, segment.segments.length - 1);
      return [
        ...segment.segments
          .slice(0, at)
          .flatMap(reusableActionsOf)
          .map(({ id }) => id),
        ...this.#editSegment(segment.segments[at]),
      ];
    }
    const [all, edited] = [actionsOf(segment), random.pick(actionsOf(segment))];
    const changedNothing = segment.kind === "parallel" && all.every(({ does }) => does === "read");
    reword(edited);
    return changedNothing && edited === segment.right ? segment.left.map(({ id }) => id) : [];
  }

  #name(letter: string): string {
    return `${letter}${this.#count++}`;
  }

  #action(file = this.#random.pick([...SHARED, ARTIFACT]), does = this.#random.pick(DOES)): Action {
    return { id: this.#name("s"), word: this.#name("w"), does, file };
  }

  #segment(mayNest: boolean): Segment {
    const random = this.#random;
    const [id, action, isolated] = [this.#name("g"), this.#action(), mayNest && random.chance(0.2)];
    const kind = random.pick([
      "plain",
      "plain",
      "gate",
      "loop",
      "map",
      "parallel",
      "route",
      "child",
      "child",
      "when",
      "service",
      "graph",
    ]);
    if (kind === "when") return { id, kind: "plain", action, isolated, isGuarded: true };
    if (kind === "service") return { id, kind, action };
    if (kind === "graph") {
      const ids = random.list(2, 4, () => this.#name("i"));
      return {
        id,
        kind,
        action,
        items: ids.map((each, at) => ({ id: each, needs: ids.slice(0, at).filter(() => random.chance(0.5)) })),
      };
    }
    if (kind === "gate")
      return { id, kind, action, isolated, tries: random.int(1, 2), check: "c", writes: random.chance(0.3) };
    if (kind === "loop")
      return { id, kind, action, rounds: random.int(1, 2), until: "u", isByField: random.chance(0.4) };
    if (kind === "map")
      return { id, kind, action, isolated, items: random.list(2, 3, () => this.#name("i")), gated: random.chance(0.3) };
    if (kind === "route") return { id, kind, even: action, odd: this.#action() };
    if (kind === "child" && mayNest)
      return {
        id,
        kind,
        isolated,
        isGroup: random.chance(0.5),
        segments: random.list(1, 2, () => this.#segment(false)),
      };
    if (kind !== "parallel") return { id, kind: "plain", action, isolated };
    // Each side has a file to itself, so the two cannot race.
    const does = random.chance(0.3) ? "read" : undefined;
    return { id, kind, left: random.list(1, 2, () => this.#action("f0", does)), right: this.#action("f1", does) };
  }
}

export function actionsOf(segment: Segment): Action[] {
  if (segment.kind === "parallel") return [...segment.left, segment.right];
  if (segment.kind === "route") return [segment.even, segment.odd];
  return segment.kind === "child" ? segment.segments.flatMap(actionsOf) : [segment.action];
}

/** A step with `cleanup` always runs again. */
export function reusableActionsOf(segment: Segment): Action[] {
  if (segment.kind === "child") return segment.segments.flatMap(reusableActionsOf);
  return segment.kind === "service" ? [] : actionsOf(segment);
}

const lines = (file: string) => `n=0; if [ -f ${file} ]; then while read -r _; do n=$((n+1)); done < ${file}; fi`;
const log = (text: string) => `echo "${text}" >> "$CONTROL/log"`;

/** It prints the files that it may read. The test can have it fail, or signal Pawl, once it has written. */
function script(
  { id, word, does, file: own }: Action,
  { file = own, sees = [...SHARED, ARTIFACT], counter = "" } = {},
): string {
  const effects = {
    append: `mkdir -p d; echo ${word} >> ${file}`,
    replace: `mkdir -p d; echo ${word} > ${file}`,
    delete: `rm -f ${file}`,
    chmod: `if [ -f ${file} ]; then chmod 700 ${file}; fi`,
    mkdir: `mkdir -p ${file.replace("d/", "")}.${word}`,
    read: ":",
  };
  return [
    counter ? `echo x >> ${counter}; ${lines(counter)}; ${log(`${id} try $n`)}` : log(`${id} $PAWL_ITEM`),
    effects[does],
    `for f in ${sees.join(" ")}; do if [ -f $f ]; then while read -r line; do printf '%s ' "\${f##*/}:$line"; done < $f; fi; done`,
    `echo ${word}`,
    `if [ -e "$CONTROL/${id}" ]; then . "$CONTROL/${id}"; fi`,
  ].join("\n");
}

function stepsOf(segment: Segment, above: string[], files: Record<string, string>): any[] {
  const worktree = "isolated" in segment && segment.isolated ? { isolation: "worktree", land: true } : {};
  const counter = `${segment.id}.count`;
  const reached = (count: number) => `${lines(counter)}; [ $n -ge ${count} ]`;
  const step = (action: Action, options?: Parameters<typeof script>[1]) => ({
    id: action.id,
    run: script(action, options),
  });
  switch (segment.kind) {
    case "plain":
      if (!segment.isGuarded) return [{ ...step(segment.action), ...worktree }];
      return [
        { id: segment.id, run: `${lines("f0")}; echo $((n % 2))`, output: { type: "integer" } },
        { id: `${segment.id}q`, ask: { from: `steps.${segment.id}.output` }, output: { type: "integer" } },
        { ...step(segment.action), ...worktree, when: `steps.${segment.id}q.output` },
      ];
    case "service":
      return [{ ...step(segment.action), cleanup: log(`${segment.id} cleanup`) }];
    case "graph": {
      // An item reads the files of those that it needs, which must have landed, and no other file that an item writes.
      const over = segment.items.map((item) => ({ ...item, sees: item.needs.map((need) => `item-${need}`).join(" ") }));
      const env = { PAWL_NAME: { from: "item.id" }, SEES: { from: "item.sees" } };
      const own = step(segment.action, { file: "item-$PAWL_NAME", sees: [...SHARED, "$SEES"] });
      return [{ ...own, map: { over, id: "id", needs: "needs" }, env, isolation: "worktree", land: true }];
    }
    case "gate": {
      const { action, check, tries, writes } = segment;
      // The check on merged files runs in a copy, so it writes the same whenever it runs.
      const run = `${log(`${action.id} check`)}; ${writes ? `echo ${check} > ${segment.id}.checked` : `: ${check}`}; ${reached(tries)}`;
      return [{ ...step(action, { counter }), ...worktree, gate: { run, max_loops: 2 } }];
    }
    case "loop": {
      if (segment.isByField) {
        const run = `{\n${script(segment.action, { counter })}\n} > ${segment.id}.seen\nif ${reached(segment.rounds)}; then echo '{"done":true}'; else echo '{}'; fi`;
        return [
          {
            id: segment.action.id,
            run,
            unit: { output: { type: "object" } },
            repeat: { until: { output: "done" }, max: 3 },
          },
        ];
      }
      const until = `${log(`${segment.action.id} until`)}; : ${segment.until}; ${reached(segment.rounds)}`;
      return [{ ...step(segment.action, { counter }), repeat: { until, max: 3 } }];
    }
    case "map": {
      const { action, items, gated } = segment;
      const gate = gated ? { gate: { each: true, run: log(`${action.id} check`) } } : {};
      return [
        { ...step(action, { file: "item-$PAWL_ITEM" }), map: { over: items, concurrency: 2 }, ...worktree, ...gate },
      ];
    }
    case "parallel": {
      const left = segment.left.map((action, at) => ({
        ...step(action, { sees: ["f0"] }),
        needs: at === 0 ? above : [segment.left[at - 1].id],
      }));
      return [...left, { ...step(segment.right, { sees: ["f1"] }), needs: above }];
    }
    case "route": {
      const { id, even, odd } = segment;
      const route = { input: `steps.${id}.output`, when: [{ match: "0", step: even.id }], default: odd.id };
      const branch = (action: Action) => ({ ...step(action), needs: [`${id}r`] });
      return [{ id, run: `${lines("f0")}; echo $((n % 2))` }, { id: `${id}r`, route }, branch(even), branch(odd)];
    }
    case "child":
      if (segment.isGroup) {
        const { steps, outputs } = frontmatterOf(segment.segments, files);
        const inputs = Object.values(outputs).map(({ from }) => from);
        return [
          {
            id: segment.id,
            steps: [...steps, { id: `${segment.id}all`, inputs, run: 'cat "$PAWL_CONTEXT"' }],
            ...worktree,
          },
        ];
      }
      files[`${segment.id}.md`] = workflow(frontmatterOf(segment.segments, files));
      return [{ id: segment.id, uses: `./${segment.id}.md`, ...worktree }];
  }
}

/** Its output holds the result of every step. */
function frontmatterOf(segments: Segment[], files: Record<string, string>, more: object[] = []) {
  const steps: any[] = [];
  for (const segment of segments)
    steps.push(
      ...stepsOf(
        segment,
        steps.map(({ id }) => id),
        files,
      ),
    );
  const outputs = Object.fromEntries(steps.map(({ id }) => [id, { from: `steps.${id}.output` }]));
  return { steps: [...steps, ...more], outputs };
}

/** The source files, of which `w.md` is the one to run. */
export function sourcesOf({ segments, handler }: RandomWorkflow): Record<string, string> {
  const files: Record<string, string> = {};
  const last = handler ? [{ id: handler.action.id, if: handler.if, run: script(handler.action) }] : [];
  files["w.md"] = workflow(frontmatterOf(segments, files, last));
  return files;
}

/** The ids of a segment's own steps, in the workflow that holds it. */
export function stepIdsOf(segment: Segment): string[] {
  return stepsOf(segment, [], {}).map(({ id }) => id);
}

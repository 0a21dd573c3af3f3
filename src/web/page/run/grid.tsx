// A map's items are drawn on a canvas that holds only the rows in view, so a frame costs the same for any number of
// items.
import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { StepCard } from "../../../runs/index.ts";
import { expandStates, ITEM_STATES, stateOfLetter } from "../../../views/dashboard/item-states.ts";
import { isGoing, number } from "../lib/format.ts";
import { useWidth } from "../lib/hooks.ts";
import type { LiveRun } from "../lib/live.ts";
import { go, selectedUnit, unitLink } from "../lib/route.ts";
import { theme } from "../lib/theme.ts";
import { paint } from "./paint.ts";

const TALLEST = 336;

/** Returns the size of a cell in pixels, including the gap to the next. */
function pitchFor(items: number): number {
  if (items <= 150) return 24;
  if (items <= 1500) return 14;
  return items <= 15_000 ? 7 : 6;
}

export function Grid({ run, step }: { run: LiveRun; step: StepCard }): JSX.Element {
  const states = step.items?.states ?? "";
  const cells = useMemo(() => expandStates(states), [states]);
  const [frame, canvas] = [useRef<HTMLDivElement>(null), useRef<HTMLCanvasElement>(null)];
  const [top, setTop] = useState(0);
  const [pointed, setPointed] = useState<number>();
  const width = useWidth(frame);
  const pitch = pitchFor(cells.length);
  const columns = Math.max(1, Math.floor(width / pitch));
  const fullHeight = Math.ceil(cells.length / columns) * pitch;
  const height = Math.min(fullHeight, TALLEST);
  const unitAt = (index: number): string => `${step.id}[${index}]`;
  const unit = selectedUnit(run.head.id);
  const selected = unit?.startsWith(`${step.id}[`) ? Number.parseInt(unit.slice(step.id.length + 1), 10) : undefined;
  const isLive = isGoing(step.status);
  const letterAt = (index: number): string => cells.charAt(index);

  useLayoutEffect(() => {
    const view = { width, height, top, pitch, columns };
    paint(canvas.current as HTMLCanvasElement, view, cells.length, letterAt, [selected, pointed]);
  }, [states, width, height, top, selected, pointed, theme.value]);

  // A grid that scrolls keeps the running items in view, until the user scrolls or clicks it.
  const isHeld = useRef(false);
  const hold = (): void => {
    isHeld.current = true;
  };
  useLayoutEffect(() => {
    const index = selected ?? (isLive ? expandStates(states.replace(/p\d*$/, "")).length - 1 : 0);
    if (!isHeld.current) frame.current?.scrollTo({ top: Math.floor(index / columns) * pitch - height / 2 });
  }, [states, width, selected]);

  const open = (index: number | undefined): void => {
    if (index !== undefined) go(unitLink(run.head.id, unitAt(index)));
  };
  const point = (index: number): void => {
    const y = Math.floor(index / columns) * pitch;
    hold();
    setPointed(index);
    frame.current?.scrollTo({ top: Math.min(y, Math.max(top, y + pitch - height)) });
  };
  const under = ({ offsetX, offsetY }: MouseEvent): number | undefined => {
    const index = Math.floor((offsetY + top) / pitch) * columns + Math.floor(offsetX / pitch);
    return offsetX < columns * pitch && index < cells.length ? index : undefined;
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const far = cells.length;
    const by = { ArrowLeft: -1, ArrowRight: 1, ArrowUp: -columns, ArrowDown: columns, Home: -far, End: far }[event.key];
    if (event.key === "Enter") open(pointed);
    if (by === undefined) return;
    event.preventDefault();
    point(Math.max(0, Math.min(far - 1, (pointed ?? 0) + by)));
  };
  const openNext = (letter: string): void => {
    const after = cells.indexOf(letter, (selected ?? -1) + 1);
    const index = after < 0 ? cells.indexOf(letter) : after;
    point(index);
    open(index);
  };
  const counts = useMemo(() => {
    const found: Record<string, number> = {};
    for (const [, letter = "", times] of states.matchAll(/(\D)(\d*)/g))
      found[letter] = (found[letter] ?? 0) + Number(times || 1);
    return found;
  }, [states]);
  return (
    <div class="grid">
      <div
        ref={frame}
        style={{ height }}
        tabIndex={-1}
        onWheel={hold}
        onPointerDown={hold}
        onScroll={({ currentTarget }) => setTop(currentTarget.scrollTop)}
      >
        <div style={{ height: fullHeight }}>
          <canvas
            ref={canvas}
            style={{ width, height }}
            tabIndex={0}
            aria-label={`The items of ${step.id}. Move with the arrow keys, and open one with Enter`}
            data-row
            onMouseMove={(event) => setPointed(under(event))}
            onMouseLeave={() => setPointed(undefined)}
            onFocus={() => setPointed((index) => index ?? selected ?? Math.floor(top / pitch) * columns)}
            onBlur={() => setPointed(undefined)}
            onClick={(event) => open(under(event))}
            onKeyDown={onKeyDown}
          />
        </div>
      </div>
      <footer class="legend">
        {ITEM_STATES.filter((state) => counts[state.charAt(0)]).map((state) => (
          <button
            key={state}
            type="button"
            title={`Open the next item that is ${state}`}
            onClick={() => openNext(state.charAt(0))}
          >
            <i style={{ background: `var(--cell-${state})` }} class={state} />
            {number(counts[state.charAt(0)] ?? 0)} {state}
          </button>
        ))}
        <output>{pointed !== undefined && `${unitAt(pointed)} ${stateOfLetter(letterAt(pointed))}`}</output>
      </footer>
    </div>
  );
}

// A map's items, on a canvas that holds only the rows in view. So a frame costs the same for any number of items.
import type { JSX } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import type { CellState, StepCard } from "../../../app/index.ts";
import { isGoing, number } from "../lib/format.ts";
import { useWidth } from "../lib/hooks.ts";
import type { LiveRun } from "../lib/live.ts";
import { go, selectedUnit, unitLink } from "../lib/route.ts";
import { theme } from "../lib/theme.ts";

const STATES: CellState[] = ["completed", "running", "waiting", "failed", "pending"];
const TALLEST = 336;

/** In pixels, with the gap to the next. */
function pitchFor(items: number): number {
  if (items <= 150) return 24;
  if (items <= 1500) return 14;
  return items <= 15_000 ? 7 : 6;
}

interface GridProps {
  run: LiveRun;
  step: StepCard;
  onOpen(unit: string): void;
}

export function Grid({ run, step, onOpen }: GridProps): JSX.Element {
  const cells = run.cells.get(step.id) ?? [];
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
  // What was in flight when the run stopped is yet to be done.
  const isLive = isGoing(step.status);
  const shownAs = (letter = "p"): string => (isLive || letter === "c" || letter === "f" ? letter : "p");
  const letterAt = (index: number): string => shownAs(cells[index]);

  useLayoutEffect(() => {
    const element = canvas.current as HTMLCanvasElement;
    Object.assign(element, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    const pen = element.getContext("2d") as CanvasRenderingContext2D;
    pen.scale(devicePixelRatio, devicePixelRatio);
    const colour = (name: string): string => {
      element.style.color = `var(--${name})`;
      return getComputedStyle(element).color;
    };
    const size = pitch - Math.max(1, Math.floor(pitch / 7));
    const corner = (index: number): [number, number] => [
      (index % columns) * pitch,
      Math.floor(index / columns) * pitch - top,
    ];
    const first = Math.floor(top / pitch) * columns;
    const last = Math.min(cells.length, Math.ceil((top + height) / pitch) * columns);
    for (const state of STATES) {
      pen.fillStyle = colour(`cell-${state}`);
      for (let index = first; index < last; index++) {
        if (letterAt(index) !== state.charAt(0)) continue;
        // A failure is round, for those who cannot tell it by its colour.
        const radius = state === "failed" ? size / 2 : Math.floor(size / 8) * 2;
        if (radius === 0) pen.fillRect(...corner(index), size, size);
        else {
          pen.beginPath();
          pen.roundRect(...corner(index), size, size, radius);
          pen.fill();
        }
      }
    }
    Object.assign(pen, { strokeStyle: colour("ink"), lineWidth: 2 });
    for (const [x, y] of [selected, pointed].flatMap((index) => (index === undefined ? [] : [corner(index)])))
      pen.strokeRect(x + 1, y + 1, size - 2, size - 2);
  }, [run.cursor, width, height, top, selected, pointed, theme.value]);

  const open = (index: number | undefined): void => {
    if (index === undefined) return;
    onOpen(unitAt(index));
    go(unitLink(run.head.id, unitAt(index)));
  };
  const point = (index: number): void => {
    const y = Math.floor(index / columns) * pitch;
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
    const after = cells.findIndex((_, index) => index > (selected ?? -1) && letterAt(index) === letter);
    const index = after < 0 ? cells.findIndex((_, each) => letterAt(each) === letter) : after;
    point(index);
    open(index);
  };
  const counts = useMemo(() => {
    const found: Record<string, number> = {};
    for (const letter of cells) found[shownAs(letter)] = (found[shownAs(letter)] ?? 0) + 1;
    return found;
  }, [run.cursor]);
  return (
    <div class="grid">
      <div
        ref={frame}
        style={{ height }}
        tabIndex={-1}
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
        {STATES.filter((state) => counts[state.charAt(0)]).map((state) => (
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
        <output>
          {pointed !== undefined &&
            `${unitAt(pointed)} ${STATES.find((state) => state.charAt(0) === letterAt(pointed))}`}
        </output>
      </footer>
    </div>
  );
}

import { ITEM_STATES } from "../../../views/dashboard/item-states.ts";

/** The part of a grid that is in view, in pixels. `pitch` is a cell and the gap to the next. */
interface View {
  width: number;
  height: number;
  top: number;
  pitch: number;
  columns: number;
}

/** Draws the cells that are in view, with a ring around each that is `marked`. */
export function paint(
  element: HTMLCanvasElement,
  { width, height, top, pitch, columns }: View,
  items: number,
  letterAt: (index: number) => string,
  marked: (number | undefined)[],
): void {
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
  const last = Math.min(items, Math.ceil((top + height) / pitch) * columns);
  for (const state of ITEM_STATES) {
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
  for (const [x, y] of marked.flatMap((index) => (index === undefined ? [] : [corner(index)])))
    pen.strokeRect(x + 1, y + 1, size - 2, size - 2);
}

import fc from "fast-check";
import { expect, test } from "vitest";
import { criticalPath } from "../../src/views/dashboard/timeline.ts";
import { NODE, place, wrap } from "../../src/web/page/run/layout.ts";
import { scaleOf } from "../../src/web/page/run/scale.ts";

const SEEDED = { seed: 8, numRuns: 200 };

test("when each step starts as soon as it may, the critical path's steps add up to the run's time", () => {
  const plans = fc.array(
    fc.record({ ms: fc.integer({ min: 1, max: 50 }), picks: fc.array(fc.nat(), { maxLength: 3 }) }),
    { minLength: 1 },
  );
  fc.assert(
    fc.property(plans, (plan) => {
      const steps: { step: string; start: number; end: number }[] = [];
      const outline = plan.map(({ ms, picks }, index) => {
        const after = index === 0 ? [] : picks.map((pick) => pick % index);
        const start = Math.max(0, ...after.map((each) => steps[each].end));
        steps.push({ step: String(index), start, end: start + ms });
        return { id: String(index), kind: "command" as const, marks: [], after: after.map(String) };
      });
      for (const known of [outline, undefined]) {
        const total = [...criticalPath(steps, known)].reduce((sum, id) => sum + plan[Number(id)].ms, 0);
        expect(total).toBe(Math.max(...steps.map(({ end }) => end)));
      }
    }),
    SEEDED,
  );
});

test("a wrapped graph fits its room, with every step whole and none on another", () => {
  const plans = fc.array(fc.array(fc.nat(), { maxLength: 2 }), { minLength: 1, maxLength: 25, size: "max" });
  fc.assert(
    fc.property(plans, fc.integer({ min: 240, max: 2000 }), (plan, room) => {
      const outline = plan.map((picks, index) => {
        const after = index === 0 ? [] : [...new Set(picks.map((pick) => String(pick % index)))];
        return { id: String(index), kind: "command" as const, marks: [], after };
      });
      const { width, height, centres } = wrap(place(outline, false), room);
      const all = [...centres.values()];
      const [dx, dy] = [NODE.width / 2, NODE.height / 2];
      const isInside = ({ x, y }: (typeof all)[0]) => x >= dx && x <= width - dx && y >= dy && y <= height - dy;
      const isAlone = (a: (typeof all)[0]) =>
        all.every((b) => a === b || Math.abs(a.x - b.x) >= 2 * dx || Math.abs(a.y - b.y) >= 2 * dy);
      expect(width).toBeLessThanOrEqual(room);
      expect(all.filter(isInside).filter(isAlone)).toHaveLength(plan.length);
    }),
    { ...SEEDED, numRuns: 60 },
  );
});

test("a day's wait is drawn short, unless that is turned off", () => {
  const [minute, day] = [60_000, 86_400_000];
  const bars = [
    { kind: "work", unit: "a", start: 0, end: minute },
    { kind: "person", unit: "a", start: minute, end: day },
  ] as const;
  const times = {
    start: 0,
    rows: [{ step: "a", start: 0, isCritical: true, tracks: [[...bars]] }],
    leftOut: 0,
    stops: [],
  };

  expect(scaleOf(times, day, true).at(minute)).toBeGreaterThan(0.7);
  expect(scaleOf(times, day, false).at(minute)).toBe(minute / day);
});

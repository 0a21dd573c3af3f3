// The workflows, written once. `api` is what each engine's file makes of its own steps, signals and children.
import { range } from "../checks.mjs";

export const STEPS = 900;
export const DEPTH = 8;

/** `on` lets a work see how far a workflow has come, without asking the database. */
export function workflows(on) {
  async function chain(api, length) {
    let sum = 0;
    for (let index = 0; index < length; index++) sum += (await api.step(`step-${index}`, () => ({ index }))).index;
    return sum;
  }
  return {
    chain,
    async fan(api, width) {
      const results = await Promise.all(range(width).map((index) => api.step(`step-${index}`, () => ({ index }))));
      return results.reduce((sum, { index }) => sum + index, 0);
    },
    listen(api, signal) {
      on.listening?.();
      return api.receive(signal);
    },
    async nest(api, depth) {
      return depth === 0 ? chain(api, 1) : (await api.child("nest", depth - 1)) + 1;
    },
    async survive(api) {
      const first = await api.step("first", () => process.pid);
      return [first, await api.step("second", () => on.second())];
    },
  };
}

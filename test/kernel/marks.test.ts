import { expect, onTestFinished, test } from "vitest";
import { sha256 } from "../../src/base/json.ts";
import { Kernel } from "../../src/kernel/index.ts";
import { Place, range } from "./support.ts";

function kernels(count: number) {
  const place = new Place();
  const opened = range(count).map(() => new Kernel({ ...place }));
  onTestFinished(async () => void (await Promise.all(opened.map((kernel) => kernel.close()))));
  return opened;
}

test("of several processes that swap a mark from one value, one succeeds", async () => {
  const all = kernels(4);
  const [{ marks }, id] = [all[0], { owner: "o", name: "n" }];
  let from: string | undefined;
  for (const round of ["first", "second"]) {
    const won = await Promise.all(all.map((kernel, index) => kernel.marks.swap(id, from, `${round} ${index}`)));
    expect(won.filter(Boolean)).toHaveLength(1);
    from = await marks.get(id);
    expect(from).toBe(`${round} ${won.indexOf(true)}`);
  }
  await marks.set(id, "newer");
  await marks.clear(id, from as string);
  expect(await marks.list("o")).toEqual(new Map([["n", "newer"]]));
  await marks.clear(id, "newer");
  expect(await marks.get(id)).toBeUndefined();
});

test("a mark starts one run, even after that run is removed with its own marks", async () => {
  const all = kernels(4);
  const [kernel] = all;
  const start = (each: Kernel) => each.startOnce({ owner: "o", name: "key" }, { name: "w" }, null, {});
  const ids = (await Promise.all(all.map(start))).filter((id) => id !== undefined);
  expect((await kernel.list({ limit: 10 })).map(({ id }) => id)).toEqual(ids);
  expect(ids).toHaveLength(1);

  await kernel.marks.set({ owner: ids[0], name: "own" }, "", ["text"]);
  expect(await kernel.blob(sha256("text"))).toBe("text");
  await kernel.cancel(ids[0]);
  expect(await kernel.remove(ids)).toEqual(ids);
  expect((await kernel.marks.list(ids[0])).size).toBe(0);
  expect(await kernel.blob(sha256("text"))).toBeUndefined();
  expect(await start(kernel)).toBeUndefined();
});

import fc from "fast-check";
import { expect, test } from "vitest";
import { nextTick } from "../../src/kernel/worker/cron.ts";

const [MINUTE, HOUR] = [60_000, 3_600_000];

async function ticks(cron: string, timezone: string, from: number, until: number) {
  const found: number[] = [];
  for (let at = await nextTick({ cron, timezone }, from); at !== null && at <= until; ) {
    found.push(at);
    at = await nextTick({ cron, timezone }, at);
  }
  return found;
}

// In Paris, 02:00 is skipped at 01:00 UTC on the first day, and the hour from 02:00 comes again at 01:00 UTC on the second.
const [SPRING, AUTUMN] = ["2027-03-28", "2027-10-31"];

test.each([
  ["30 2,5 * * *", SPRING, ["01:00", "03:30"]],
  ["30 2,3 * * *", SPRING, ["01:00", "01:30"]],
  ["0 2,3 * * *", SPRING, ["01:00", "01:00:30"]],
  ["15,45 2 * * *", SPRING, ["01:00", "01:01"]],
  ["0 2,4 * * *", SPRING, ["01:00", "02:00"]],
  ["30 2,5 * * *", AUTUMN, ["00:30", "04:30"]],
  ["0 2,3 * * *", AUTUMN, ["00:00", "02:00"]],
  ["30 * * * *", SPRING, ["00:30", "01:30", "02:30", "03:30", "04:30"]],
  ["@hourly", AUTUMN, ["00:00", "01:00", "02:00", "03:00", "04:00"]],
])("%s on %s in Paris fires at %j UTC", async (cron, day, times) => {
  const from = Date.parse(day) - 1;
  const found = await ticks(cron, "Europe/Paris", from, from + 5 * HOUR);
  expect(found.map((at) => new Date(at).toISOString().slice(11, 19).replace(/:00$/, ""))).toEqual(times);
});

const CHANGES = [
  ["Europe/Paris", SPRING],
  ["Europe/Paris", AUTUMN],
  ["America/New_York", "2027-03-14"],
  ["America/New_York", "2027-11-07"],
  ["Australia/Lord_Howe", "2027-04-03"],
  ["Australia/Lord_Howe", "2027-10-02"],
  ["America/Santiago", "2027-04-04"],
  ["America/Santiago", "2027-09-05"],
  ["UTC", SPRING],
];

test("a line with fixed hours fires once for each of its times, when the clock first reaches or passes it", async () => {
  const hours = fc.uniqueArray(fc.constantFrom(0, 1, 2, 3, 4, 14, 23), { minLength: 1 });
  const minutes = fc.uniqueArray(fc.constantFrom(0, 15, 30, 45), { minLength: 1 });
  const check = async ([timeZone, day]: string[], hour: number[], minute: number[], startsAfter: number) => {
    const format = new Intl.DateTimeFormat("sv", { timeZone, dateStyle: "short", timeStyle: "medium" });
    const face = (at: number) => Date.parse(`${format.format(at).replace(" ", "T")}Z`);
    const [begin, end] = [Date.parse(day) - 6 * HOUR, Date.parse(day) + 30 * HOUR];
    const expected: number[] = [];
    for (let at = begin, reached = face(begin); at <= end; at += 15 * MINUTE) {
      while (reached < face(at)) {
        reached += 15 * MINUTE;
        const time = new Date(reached);
        if (hour.includes(time.getUTCHours()) && minute.includes(time.getUTCMinutes())) expected.push(at);
      }
    }
    // It begins between two quarters of an hour, and a time that is made up counts toward the quarter before it.
    const from = begin + startsAfter * 15 * MINUTE + 10 * MINUTE;
    const found = await ticks(`${minute} ${hour} * * *`, timeZone, from, end + 10 * MINUTE);
    expect(found.map((at) => at - (at % (15 * MINUTE)))).toEqual(expected.filter((at) => at > from));
  };
  const property = fc.asyncProperty(fc.constantFrom(...CHANGES), hours, minutes, fc.nat(24 * 4), check);
  await fc.assert(property, { seed: 1, numRuns: 150 });
});

test("a tick that is years away has the offset of its own day", async () => {
  const tick = await nextTick({ cron: "0 9 29 2 *", timezone: "Europe/Paris" }, Date.parse("2028-07-01"));
  expect(tick).toBe(Date.parse("2032-02-29T08:00Z"));
});

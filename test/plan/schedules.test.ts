import { expect, test } from "vitest";
import { project, refusal } from "./project.ts";

const task = (keys: string) => project({ "tasks/t.yml": `version: 4\nrun: ls\n${keys}\n` });
const NEEDS_N = "inputs: { n: { type: integer, required: true } }";

test.each(["0 3 * * *", "*/10 * * * * *", "30 9 * * MON-FRI", "0 0 29 2 *", "@daily"])("%s is frozen", async (cron) => {
  const { plan, warnings } = await task(`schedule: "${cron}"`).load("tasks/t");
  expect([plan.schedules, warnings]).toEqual([[{ cron, inputs: {}, enabled: true }], []]);
});

test("each entry has its own zone and inputs, and one that is off needs none", async () => {
  const entries = [
    { cron: "0 3 * * *", timezone: "Asia/Tokyo", inputs: { n: 1 } },
    { cron: "@hourly", enabled: false },
  ];
  const { plan } = await task(`${NEEDS_N}\nschedule: ${JSON.stringify(entries)}`).load("tasks/t");
  expect(plan.schedules).toEqual([
    { ...entries[0], enabled: true },
    { ...entries[1], inputs: {} },
  ]);
});

test.each([
  ["schedule: nightly", "not a cron line"],
  ["schedule: 0 25 * * *", "not a cron line"],
  ["schedule: '@reboot'", "not a cron line"],
  ["schedule: 0 0 31 2 *", "never comes"],
  ["schedule: [{ cron: 0 3 * * funday }]", "schedule[0].cron is not a cron line"],
  ["schedule: [{ cron: '@daily', timezone: Mars/Olympus }]", "not a time zone"],
  ["schedule: [{ cron: '@daily', inputs: { x: 1 } }]", 'no param "x"'],
  [`schedule: [{ cron: '@daily', inputs: { n: one } }]\n${NEEDS_N}`, 'expected "integer"'],
  [`schedule: '@daily'\n${NEEDS_N}`, 'required input "n"'],
])("%j is refused, by run and by check", async (keys, words) => {
  const { load, check } = task(keys);
  const problems = [{ line: 3, message: expect.stringContaining(words) }];
  expect(await refusal(load("tasks/t"))).toMatchObject({ code: "WORKFLOW_INVALID", problems });
  expect(await check("tasks")).toMatchObject([{ errors: problems }]);
});

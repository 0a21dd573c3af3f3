import { expect, test } from "vitest";
import { until, workflow } from "../support/pawl.ts";
import { useBrowser } from "../web/browser.ts";
import { calls, claude, start } from "./agents.ts";

const visit = useBrowser();

test("a browser follows Claude Code through its live log, a rejection, a cancel and a resume", async () => {
  let isResumed = false;
  const { box, server } = await start(
    claude,
    ({ index, text }) => {
      if (index === 0) return calls(claude.write("notes.txt"));
      if (!text.includes("Mention the tests")) return "The first draft";
      return isResumed ? "The second draft" : { hang: true };
    },
    {
      "w.md": workflow({ steps: [{ id: "write", gate: { human: "Is it good?" } }] }, "## write\n\nWrite the notes.\n"),
    },
  );
  const { id } = await box.json("run", "w.md", "--detach");
  const { page, button, link, shows } = await visit(box, `#/runs/${id}?unit=write`);

  await page.locator("[role=log] mark", { hasText: "notes.txt" }).waitFor();
  await page.locator(".evidence").getByText("The first draft").waitFor();
  await button("Reject").click();
  await page.getByLabel("What should the next try change?").fill("Mention the tests");
  await button("Send it back").click();
  await until(() => server.requests.some(({ text }) => text.includes("Mention the tests")), 90_000);

  await button("Cancel").click();
  await button("Cancel the run").click();
  await shows("canceled");
  isResumed = true;
  await button("Resume").click();
  await button("Resume the run").click();
  await page.getByRole("log").getByText("The second draft").first().waitFor();
  await button("Read the next").click();
  await button("Approve").click();
  await shows("completed");

  await link("Tries").click();
  await page.getByRole("region", { name: "Try 1" }).getByText("A person rejected it").waitFor();
  await page.getByRole("region", { name: "Try 2" }).getByText("A person accepted it").waitFor();
  expect(await box.json("output", id)).toBe("The second draft");
});

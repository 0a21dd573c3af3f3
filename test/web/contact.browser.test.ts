// The dashboard answers questions, sends messages to working agents, and shows artifacts.
import { expect, test } from "vitest";
import { project, step } from "../flow/project.ts";
import { until } from "../support/pawl.ts";
import { useBrowser } from "./browser.ts";

const visit = useBrowser();

test("a question is answered by a choice or in words, and the artifacts can be read", async () => {
  const write = 'cd "$PAWL_ARTIFACTS"; echo "$DB on $PORT, $API_TOKEN" > plan.md; ln -s "$OLDPWD/w.md" link';
  const env = { DB: { from: "steps.db.output" }, PORT: { from: "steps.port.output" } };
  const box = project([
    { id: "db", ask: "Which database?", output: { enum: ["sqlite", "postgres"] } },
    { id: "port", ask: "Which port?", output: { type: "integer" } },
    step("write", write, { env }),
  ]);
  box.env.API_TOKEN = "made-up-token-8f3a91c2";
  const { id } = await box.json("run", "w.md");
  const { ui, page, button, link, shows } = await visit(box, `#/runs/${id}`);

  await button("postgres").click();
  await page.getByText("port@1").waitFor();
  await button("Read the next").click();
  await button("Answer").click();
  await page.getByRole("dialog").getByRole("textbox").fill("many");
  await button("Send").click();
  await page.getByRole("dialog").getByText("The answer does not fit").waitFor();
  await page.getByRole("dialog").getByRole("textbox").fill("5432");
  await button("Send").click();
  await shows("completed");

  await link("Artifacts").click();
  await page.getByText("plan.md").click();
  await page.getByText("postgres on 5432, [redacted]").waitFor();
  for (const name of ["link", "../plan.md", box.path("w.md")])
    await expect(ui.call("artifact", { run: id, name })).rejects.toMatchObject({ code: "NOT_FOUND" });
});

test("a message from a unit's panel reaches its agent, and status says when that was last heard from", async () => {
  const agent = `#!/bin/sh
prompt=$(cat)
echo '{"type":"system","subtype":"init","session_id":"s"}'
echo '{"type":"assistant","session_id":"s","message":{"id":"m","content":[{"type":"text","text":"Painting"}]}}'
case "$prompt" in *"Use blue"*) ;; *) sleep 600;; esac
echo '{"type":"result","session_id":"s","subtype":"success","num_turns":1,"result":"blue"}'
`;
  const box = project([{ id: "work" }], {}, "## work\n\nPaint.");
  const engines = { scripted: { kind: "agent", platform: "claude", bin: box.path("agent") } };
  box.write({ agent, "../pawl/config.yaml": JSON.stringify({ engines, defaults: { engine: "scripted" } }) });
  const running = box.start("run", "w.md", "--json");
  await until(async () => /\ds ago: Painting/.test((await box.run("status")).stdout));
  const { page, button, told } = await visit(box, `#/runs/${(await box.json("status")).id}?unit=work`);

  await button("Tell the agent").click();
  await page.getByRole("dialog").getByRole("textbox").fill("Use blue");
  await button("Send").click();
  await told("You told work");
  expect((await running.done).json.output).toBe("blue");
});

import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { type Browser, chromium } from "playwright-core";
import { afterAll, beforeAll, expect, onTestFinished } from "vitest";
import type { Sandbox } from "../support/pawl.ts";
import { startUi } from "./support.ts";

function find(name: string) {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const path = folders.map((folder) => join(folder, name)).find(existsSync);
  if (!path) throw new Error(`These tests need ${name} on the PATH`);
  return path;
}

function launch() {
  const executablePath = process.env.CHROMIUM ?? find("chromium");
  return chromium.launch({ executablePath, args: ["--disable-gpu", "--disable-quic"] });
}

/**
 * Starts a browser for a file's tests. The function that it gives opens the link that `pawl ui` printed. A test fails on any
 * error in the page, and on any request that leaves the dashboard.
 */
export function useBrowser() {
  let browser: Browser;
  beforeAll(async () => {
    browser = await launch();
  });
  afterAll(() => browser?.close());

  return async function visit(box: Sandbox, hash = "", ...args: string[]) {
    const ui = await startUi(box, ...args);
    const context = await browser.newContext({ viewport: { width: 1360, height: 900 } });
    context.setDefaultTimeout(90_000);
    const page = await context.newPage();
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
    page.on("request", (request) => new URL(request.url()).host === ui.url.host || faults.push(request.url()));
    onTestFinished(async () => {
      await context.close();
      expect(faults).toEqual([]);
    });
    await page.goto(ui.url.href + hash);
    const button = (name: string) => page.getByRole("button", { name, exact: true });
    const link = (name: string) => page.getByRole("link", { name, exact: true });
    const shows = (status: string) => page.locator("h1 + [role=status]").getByText(status).waitFor();
    const told = (text: string) =>
      page.getByRole("region", { name: "What has happened" }).getByText(text).first().waitFor();
    return { ui, page, button, link, shows, told };
  };
}

import { InvalidArgumentError } from "commander";
import type { Context } from "../context.ts";
import type { Declare, Finish } from "./shared.ts";

function port(text: string): number {
  if (/^\d{1,5}$/.test(text) && Number(text) <= 65_535) return Number(text);
  throw new InvalidArgumentError("It must be a whole number up to 65535.");
}

export function declareUi(declare: Declare, finish: Finish, context: Context): void {
  declare("ui", "Watch and steer runs in a browser", "ui", "ui --port 8080")
    .option("--port <n>", "the port on 127.0.0.1 (default: 7420, or another if that is taken)", port)
    .action(async (options) => finish((await import("../commands/ui.ts")).ui(context, options)));
}

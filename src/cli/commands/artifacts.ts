import { type Context, EXIT, respond } from "../context.ts";

export async function artifacts(context: Context, prefix: string | undefined): Promise<number> {
  const found = await context.app.artifacts(await context.app.find(prefix));
  respond(context, found, () => [[found.path]]);
  return EXIT.ok;
}

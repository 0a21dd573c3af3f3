import { serve } from "../../mcp/server.ts";
import { type Context, EXIT } from "../context.ts";
import { detach } from "../detach.ts";
import { VERSION } from "../install.ts";

export async function mcp({ app }: Context): Promise<number> {
  await serve(app, VERSION, (id) => detach(app, id));
  return EXIT.ok;
}

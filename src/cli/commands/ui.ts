import { once } from "node:events";
import { dirname, join } from "node:path";
import { projectRoot } from "../../runs/index.ts";
import { listen } from "../../web/server/index.ts";
import { type Context, EXIT, respond } from "../context.ts";
import { detach } from "../detach.ts";
import { CLI_PATH } from "../install.ts";
import { catchInterrupts } from "../interrupts.ts";
import { dim } from "../text.ts";

export async function ui(context: Context, { port }: { port?: number }): Promise<number> {
  const { app, cwd, err } = context;
  const server = await listen({
    app,
    port,
    project: projectRoot(cwd),
    commandOption: context.out.option,
    pageFolder: join(dirname(CLI_PATH), "page"),
    detach: (id) => detach(app, id),
  });
  const { signal } = catchInterrupts();
  respond(context, { url: server.url }, () => [[server.url]]);
  err.print([[dim("Open that link. Whoever has it can steer your runs. Ctrl-C ends the dashboard, and runs go on.")]]);
  await once(signal, "abort");
  await server.close();
  return EXIT.ok;
}

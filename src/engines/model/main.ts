// The supervisor that makes model calls for one engine, so that an answer outlives the process that asked for it. It is apart
// from the supervisor of processes, whose every fork would be slower with TLS and open sockets in its memory.
import { serve } from "../../process/supervisor/serve.ts";
import { runCall } from "./call.ts";

serve(runCall);

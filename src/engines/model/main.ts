// The supervisor of model calls, which lets a reply outlive the Pawl process that asked for it. It is separate from the
// supervisor of processes, because TLS and open sockets in that one's memory would slow each fork.
import { serve } from "../../process/supervisor/serve.ts";
import { runCall } from "./call.ts";

serve(runCall);

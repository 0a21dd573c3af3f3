// The supervisor starts processes for one Pawl process and records their output and exit. It outlives a crash of Pawl.
import { setFlagsFromString } from "node:v8";
import { runJob } from "./job.ts";
import { serve } from "./serve.ts";

serve(runJob);
// Little of what the supervisor allocates lives long, so a young heap that grew would only take memory. On the command line
// this flag would void Node's code cache, and slow the boot by a third.
setFlagsFromString("--semi-space-growth-factor=1");

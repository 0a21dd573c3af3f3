// The kernel under a steady load on a full database, beside its peers. It takes hours, and so runs only when it is named.
import { report as kernel } from "./kernel.mjs";

export function report(rounds) {
  return kernel(rounds, ["sustained"]);
}

// An engine that tests can kill: it runs the requests that it is given, and prints what came of each.
import { createUnits } from "../../src/engines/units.ts";

const { options, requests } = JSON.parse(process.argv[2] as string);
const units = createUnits(options);
const control = { signal: new AbortController().signal, emit() {} };
units.warm();
for (const request of requests) {
  units.command(request, control).then(
    (outcome) => console.log(JSON.stringify(outcome)),
    (error) => console.log(JSON.stringify({ rejected: error.code })),
  );
}

// Adapts units to a database that other machines share.
import type { LocalUnits } from "../engines/units.ts";
import type { UnitControl, UnitRequest, Units } from "../process/unit.ts";
import type { Perform } from "../telemetry/units.ts";

const COPY_MS = 250;

export interface Deployment {
  /** Other machines may use the database, so the units' output is stored in it too. */
  isShared: boolean;
  /** The runs are on a queue. In a shared database, their processes must then end before their lease expires. */
  isQueued: boolean;
}

export function unitsFor(units: LocalUnits, { isShared, isQueued }: Deployment): Units {
  // Otherwise no other machine can take the run, and a laptop's sleep must not end its processes.
  const leased = (control: UnitControl): UnitControl =>
    isShared && isQueued ? control : { ...control, leaseLeft: undefined };

  function wrap<Request extends UnitRequest, Result>(
    perform: Perform<Request, Result>,
    onEngine: boolean,
  ): Perform<Request, Result> {
    if (!isShared) return (request, control) => perform(request, leased(control));
    return async (request, control) => {
      const { LogCopy } = await import("../views/logs/log-copy.ts");
      const copy = new LogCopy(units.host.folders.root, request, onEngine, control.emit);
      const timer = setInterval(() => copy.catchUp(), COPY_MS);
      try {
        return await perform(request, leased(control));
      } finally {
        clearInterval(timer);
        copy.end();
      }
    };
  }
  return {
    ...units,
    command: wrap(units.command, false),
    check: wrap(units.check, false),
    prompt: wrap(units.prompt, true),
    judge: wrap(units.judge, true),
  };
}

// What changes for a unit when other machines use the same database.
import type { AttemptKey } from "../../units/host.ts";
import type { LocalUnits } from "../../units/index.ts";
import type { UnitControl, Units } from "../../units/types.ts";

const COPY_MS = 250;

export interface Sharing {
  /** Other machines may use the database, so what units print is stored in it too. */
  isShared: boolean;
  /** The runs are on a queue. In a shared database their processes are then ended before their lease is. */
  isQueued: boolean;
}

type Perform<Request, Result> = (request: Request, control: UnitControl) => Promise<Result>;

export function unitsFor(units: LocalUnits, { isShared, isQueued }: Sharing): Units {
  function wrap<Request extends AttemptKey, Result>(
    perform: Perform<Request, Result>,
    onEngine: boolean,
  ): Perform<Request, Result> {
    if (!isShared) return (request, control) => perform(request, { ...control, leaseLeft: undefined });
    return async (request, control) => {
      const { LogCopy } = await import("./log-copy.ts");
      const copy = new LogCopy(units.host.folders.root, request, onEngine, control.emit);
      const timer = setInterval(() => copy.catchUp(), COPY_MS);
      try {
        return await perform(request, { ...control, leaseLeft: isQueued ? control.leaseLeft : undefined });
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

import { createContext } from "preact";
import { useContext, useRef } from "preact/hooks";
import type { Crumb } from "../../../runs/index.ts";
import { useQuery } from "../lib/hooks.ts";
import { placeIn, route } from "../lib/route.ts";

/** The units that lead from the root run down to the run that the address names. */
export const Trail = createContext<Crumb[]>([]);

export function useTrail(page: string): Crumb[] {
  const { data } = useQuery("trail", { run: route.value.params.in ?? page });
  // The tree stays as it is until the new trail is known.
  const last = useRef<Crumb[]>([]);
  last.current = data ?? last.current;
  return last.current;
}

/** Returns the unit of a run at which the address opens the tree. */
export function useOpenUnit(run: string): string | undefined {
  const above = useContext(Trail).find((crumb) => crumb.run === run)?.unit;
  return placeIn(run) ?? above;
}

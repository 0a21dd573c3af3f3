// All of a view's state is in the address after the `#`, so that any view can be linked to.
import { signal } from "@preact/signals";

export type Params = Record<string, string | undefined>;

function current(): { path: string[]; params: Params } {
  const [path = "", query] = location.hash.slice(1).split(/\?(.*)/);
  return { path: path.split("/").filter(Boolean), params: Object.fromEntries(new URLSearchParams(query)) };
}

export const route = signal(current());

addEventListener("hashchange", () => {
  const next = current();
  if (next.path.join() !== route.value.path.join()) scrollTo(0, 0);
  route.value = next;
});

export function link(path: string[], params: Params = {}): string {
  const query = String(new URLSearchParams(Object.entries(params).filter(([, value]) => value) as string[][]));
  return `#/${path.join("/")}${query && `?${query}`}`;
}

/** Returns a link to this view, with some params changed. */
export function linkHere(changes: Params): string {
  return link(route.value.path, { ...route.value.params, ...changes });
}

/** Returns a link that opens a unit's panel. `in` names the unit's run, if that is a child of the page's run. */
export function unitLink(run: string, unit: string): string {
  return linkHere({
    unit,
    at: undefined,
    try: undefined,
    in: run.startsWith(route.value.path[1] ?? "") ? undefined : run,
  });
}

/** Returns a link that closes the panel. `at` keeps the tree open at the unit. */
export function closeLink(): string {
  return linkHere({ unit: undefined, try: undefined, at: route.value.params.unit });
}

/** Returns the unit of this run at which the tree is open, with or without its panel. */
export function placeIn(run: string): string | undefined {
  const { path, params } = route.value;
  return run.startsWith(params.in ?? path[1] ?? "") ? (params.unit ?? params.at) : undefined;
}

export function selectedUnit(run: string): string | undefined {
  const { path, params } = route.value;
  return run.startsWith(params.in ?? path[1] ?? "") ? params.unit : undefined;
}

export function go(hash: string): void {
  location.hash = hash;
}

/** Changes the address at once, with no step in the history and no `hashchange`. */
export function replace(hash: string): void {
  history.replaceState(null, "", hash);
  route.value = current();
}

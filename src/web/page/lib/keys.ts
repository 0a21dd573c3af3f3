import { signal } from "@preact/signals";
import { closeLink, go, route } from "./route.ts";
import { switchTheme } from "./theme.ts";

export const showsKeys = signal(false);

export const KEYS = [
  ["j k", "Next and previous row or step"],
  ["Enter", "Open it"],
  ["1 2 3", "A run's tabs"],
  ["← ↑ ↓ →", "Move in a map's grid"],
  ["Esc", "Close the panel"],
  ["r l p", "Runs, library, proposals"],
  ["/", "Search or filter"],
  ["t", "Light or dark"],
  ["?", "These keys"],
] as const;

function move(by: number): void {
  const rows = [...document.querySelectorAll<HTMLElement>("[data-row]")];
  const at = rows.indexOf(document.activeElement as HTMLElement);
  rows[at < 0 ? 0 : at + by]?.focus();
}

const ACTIONS: Record<string, () => void> = {
  j: () => move(1),
  k: () => move(-1),
  r: () => go("#/"),
  l: () => go("#/library"),
  p: () => go("#/proposals"),
  t: switchTheme,
  "/": () => document.querySelector<HTMLElement>("[data-search]")?.focus(),
  "?": () => {
    showsKeys.value = true;
  },
  Escape: () => route.value.params.unit && go(closeLink()),
};

export function onKey(event: KeyboardEvent): void {
  const { key, ctrlKey, metaKey, altKey } = event;
  const field = (event.target as HTMLElement).closest<HTMLElement>("input, textarea, select");
  if (ctrlKey || metaKey || altKey || document.querySelector("dialog[open]")) return;
  if (key === "Escape") field?.blur();
  if (field) return;
  const tab = /^[1-9]$/.test(key) && document.querySelectorAll<HTMLElement>("main .tabs.main a")[Number(key) - 1];
  const action = tab ? () => tab.click() : ACTIONS[key];
  if (action) event.preventDefault();
  action?.();
}

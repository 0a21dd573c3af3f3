import { computed, effect, signal } from "@preact/signals";

const darkSystem = matchMedia("(prefers-color-scheme: dark)");
const system = signal(darkSystem.matches ? "dark" : "light");
const chosen = signal(localStorage.getItem("theme"));

darkSystem.addEventListener("change", ({ matches }) => {
  system.value = matches ? "dark" : "light";
});

export const theme = computed(() => chosen.value ?? system.value);

effect(() => {
  document.documentElement.style.colorScheme = theme.value;
});

/** Choosing the system's own theme goes back to following it. */
export function switchTheme(): void {
  const other = theme.value === "dark" ? "light" : "dark";
  chosen.value = other === system.value ? null : other;
  if (chosen.value) localStorage.setItem("theme", chosen.value);
  else localStorage.removeItem("theme");
}

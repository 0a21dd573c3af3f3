import type { ComponentChildren, JSX } from "preact";
import { useState } from "preact/hooks";
import { linkHere, route } from "../lib/route.ts";

interface TabsProps {
  /** The address's param that names the tab. */
  param: string;
  /** The content of each tab, by its title. The first is the default, and false leaves a tab out. */
  tabs: Record<string, false | undefined | (() => ComponentChildren)>;
  isMain?: boolean;
}

export function Tabs({ param, tabs, isMain }: TabsProps): JSX.Element {
  const titles = Object.keys(tabs).filter((title) => tabs[title]);
  // A tab that appears later does not take the place of the one that is being read.
  const [first] = useState(titles[0]);
  const named = titles.find((title) => title.toLowerCase() === route.value.params[param]);
  const shown = named ?? titles.find((title) => title === first) ?? titles[0] ?? "";
  const content = tabs[shown];
  return (
    <>
      <nav class={isMain ? "tabs main" : "tabs"}>
        {titles.map((title) => (
          <a key={title} href={linkHere({ [param]: title.toLowerCase() })} aria-current={title === shown}>
            {title}
          </a>
        ))}
      </nav>
      <div key={shown} class="tab stack">
        {content ? content() : null}
      </div>
    </>
  );
}

import "./styles/base.css";
import "./styles/text.css";
import "./styles/parts.css";
import "./styles/lists.css";
import "./styles/run.css";
import "./styles/timeline.css";
import "./styles/unit.css";
import { Compass, Keyboard, KeyRound, Moon, Sun, Unplug } from "lucide-preact";
import { Fragment, type JSX, render } from "preact";
import { connection } from "./lib/api.ts";
import { loadCommandOption } from "./lib/commands.ts";
import { useQuery } from "./lib/hooks.ts";
import { KEYS, onKey, showsKeys } from "./lib/keys.ts";
import { route } from "./lib/route.ts";
import { switchTheme, theme } from "./lib/theme.ts";
import { Library } from "./library/library.tsx";
import { Proposals } from "./library/proposals.tsx";
import { Dialog } from "./parts/dialog.tsx";
import { Outcomes } from "./parts/outcomes.tsx";
import { Empty } from "./parts/states.tsx";
import { RunPage } from "./run/page.tsx";
import { Runs } from "./runs/runs.tsx";

const SECTIONS = { runs: "Runs", library: "Library", proposals: "Proposals" };

function View(): JSX.Element {
  const [section = "runs", id] = route.value.path;
  if (section === "runs") return id ? <RunPage key={id} prefix={id} /> : <Runs />;
  if (section === "library") return <Library />;
  if (section === "proposals") return <Proposals />;
  return (
    <Empty icon={Compass} title="There is no such page">
      <a href="#/">See the runs</a>
    </Empty>
  );
}

function Outage(): JSX.Element | null {
  const isReachable = useQuery("isReachable", {}, { everyMs: 3000 }).data;
  const isLost = connection.value === "lost";
  if (!isLost && isReachable !== false) return null;
  return (
    <p class="offline" role="alert">
      <Unplug />
      {isLost ? (
        <span>
          Connection lost, so this may be out of date. Runs go on. If <code>pawl ui</code> has ended, start it and open
          its new link.
        </span>
      ) : (
        "The database is not answering, so this may be out of date. The page catches up when it is back."
      )}
    </p>
  );
}

function Page(): JSX.Element {
  const [section = "runs"] = route.value.path;
  const isLocked = connection.value === "unauthorized";
  return (
    <>
      <header class="top">
        <a class="brand" href="#/">
          <img src="/icon.svg" alt="" />
          Pawl
        </a>
        <nav>
          {Object.entries(SECTIONS).map(([name, title]) => (
            <a key={name} href={`#/${name}`} aria-current={name === section}>
              {title}
            </a>
          ))}
        </nav>
        <button
          type="button"
          class="icon wide-only"
          aria-label="Keys"
          title="Keys"
          onClick={() => (showsKeys.value = true)}
        >
          <Keyboard />
        </button>
        <button type="button" class="icon" aria-label="Switch theme" title="Switch theme" onClick={switchTheme}>
          {theme.value === "dark" ? <Sun /> : <Moon />}
        </button>
      </header>
      <Outage />
      {isLocked && (
        <Empty icon={KeyRound} title="This page needs its link">
          <p>
            Open the link that <code>pawl ui</code> printed. Each start makes a new one.
          </p>
        </Empty>
      )}
      <main hidden={isLocked}>
        <View />
      </main>
      <Outcomes />
      {showsKeys.value && (
        <Dialog title="Keys" onClose={() => (showsKeys.value = false)}>
          <dl class="keys">
            {KEYS.map(([keys, effect]) => (
              <Fragment key={keys}>
                <dt>
                  {keys.split(" ").map((key) => (
                    <kbd key={key}>{key}</kbd>
                  ))}
                </dt>
                <dd>{effect}</dd>
              </Fragment>
            ))}
          </dl>
        </Dialog>
      )}
    </>
  );
}

addEventListener("keydown", onKey);
loadCommandOption();
render(<Page />, document.body);

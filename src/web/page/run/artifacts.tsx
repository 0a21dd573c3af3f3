import { FolderOpen } from "lucide-preact";
import type { JSX } from "preact";
import type { RunHead } from "../../../runs/index.ts";
import { count, isGoing } from "../lib/format.ts";
import { usePinned, useQuery } from "../lib/hooks.ts";
import { linkHere, route } from "../lib/route.ts";
import { Empty, Loaded, Outdated } from "../parts/states.tsx";
import { CopyButton, plain, Text } from "../parts/text.tsx";

const POLL_MS = 2000;
const MOST_LISTED = 500;

/** Shows the files in the run's artifacts folder, and the text of the chosen one. */
export function Artifacts({ head: { id, status } }: { head: RunHead }): JSX.Element {
  const query = useQuery("artifacts", { run: id }, { version: status, everyMs: isGoing(status) ? POLL_MS : undefined });
  return (
    <Loaded query={query}>
      {({ path, files }) => {
        const chosen = files.find(({ name }) => name === route.value.params.file);
        if (files.length === 0) return <Empty icon={FolderOpen} title="Nothing has been written to $PAWL_ARTIFACTS" />;
        return (
          <>
            <p class="soft">
              <code>{plain(path)}</code>
              <CopyButton text={path} label="Copy the folder's path" />
            </p>
            <div class="split">
              <div class="card entries">
                {files.slice(0, MOST_LISTED).map(({ name, bytes }) => (
                  <a key={name} href={linkHere({ file: name })} aria-current={name === chosen?.name} data-row>
                    <strong>{plain(name)}</strong>
                    <span class="soft">{count(bytes, "byte")}</span>
                  </a>
                ))}
              </div>
              {chosen && <Artifact key={chosen.name} run={id} {...chosen} />}
            </div>
            {files.length > MOST_LISTED && <p class="soft">and {count(files.length - MOST_LISTED, "more file")}</p>}
          </>
        );
      }}
    </Loaded>
  );
}

function Artifact({ run, name, changedAt }: { run: string; name: string; changedAt: string }): JSX.Element {
  const [version, refresh] = usePinned(changedAt, changedAt);
  return (
    <article class="card stack">
      <Outdated refresh={refresh} />
      <Loaded query={useQuery("artifact", { run, name }, { version })}>{(excerpt) => <Text {...excerpt} />}</Loaded>
    </article>
  );
}

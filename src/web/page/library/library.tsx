import { BookOpen, SearchX, TriangleAlert } from "lucide-preact";
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import { count, facts, folderName } from "../lib/format.ts";
import { useQuery, useTitle } from "../lib/hooks.ts";
import { linkHere, route } from "../lib/route.ts";
import { Empty, Loaded, Notice } from "../parts/states.tsx";
import { Command, plain, Text } from "../parts/text.tsx";

const TYPING_MS = 150;

export function Library(): JSX.Element {
  const { q: query = "", ref } = route.value.params;
  const [typed, setTyped] = useState(query);
  const project = useQuery("project", {}).data;
  const notice = useQuery("embeddings", {}).data?.notice;
  useTitle("Library");
  useEffect(() => setTyped(query), [query]);
  useEffect(() => {
    const timer = typed === query ? undefined : setTimeout(() => location.replace(linkHere({ q: typed })), TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <div class="stack">
      <header class="bar">
        <h1>Library</h1>
        {project && (
          <span class="soft" title={project}>
            {folderName(project)}
          </span>
        )}
      </header>
      {notice && <Notice icon={TriangleAlert} title={notice} tone="blocked" />}
      <input
        type="search"
        class="search"
        aria-label="Search the library"
        placeholder="Keywords, or a whole task"
        data-search
        value={typed}
        onInput={({ currentTarget }) => setTyped(currentTarget.value)}
      />
      {query.trim() === "" && !ref ? (
        <Empty icon={BookOpen} title="Skills, workflows, commands and notes">
          <p>Search what this project, you and the added bundles have, as an agent would.</p>
        </Empty>
      ) : (
        <div class="split">
          {query.trim() !== "" && <Hits query={query} />}
          {ref && <Asset key={ref} name={ref} />}
        </div>
      )}
    </div>
  );
}

function Hits({ query }: { query: string }): JSX.Element {
  return (
    <Loaded query={useQuery("search", { query })}>
      {(hits) =>
        hits.length === 0 ? (
          <Empty icon={SearchX} title="Nothing fits these words" />
        ) : (
          <div class="card entries">
            {hits.map(({ ref, name, type, description }) => (
              <a key={ref} href={linkHere({ ref })} aria-current={ref === route.value.params.ref} data-row>
                <strong>{name}</strong>
                <span class="pill">{type}</span>
                <p>{plain(description)}</p>
              </a>
            ))}
          </div>
        )
      }
    </Loaded>
  );
}

function Asset({ name }: { name: string }): JSX.Element {
  return (
    <article class="card stack">
      <Loaded query={useQuery("show", { ref: name })}>
        {({ ref, type, tokens, text, files }) => (
          <>
            <h2>{ref}</h2>
            <div class="bar">
              <span class="soft grow">
                {facts(type, count(tokens, "token"), files.length > 0 && count(files.length, "other file"))}
              </span>
              <Command text={`pawl ${type === "workflow" || type === "task" ? "run" : "show"} ${ref}`} />
            </div>
            <Text text={text} />
          </>
        )}
      </Loaded>
    </article>
  );
}

import { BookOpen, SearchX, TriangleAlert } from "lucide-preact";
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import type { Output } from "../lib/api.ts";
import { count, facts, folderName, number } from "../lib/format.ts";
import { useQuery, useTitle } from "../lib/hooks.ts";
import { linkHere, replace, route } from "../lib/route.ts";
import { Empty, Loaded, Notice } from "../parts/states.tsx";
import { Command, plain, Text } from "../parts/text.tsx";

const TYPING_MS = 150;
const PAGE_SIZE = 50;

export function Library(): JSX.Element {
  const { q: query = "", ref } = route.value.params;
  const [typed, setTyped] = useState(query);
  const project = useQuery("project", {}).data;
  const notice = useQuery("embeddings", {}).data?.notice;
  useTitle("Library");
  // Only navigation sets the search box. The address lags behind the box, so following it would undo recent typing.
  useEffect(() => {
    const queryOf = (url: string): string => new URLSearchParams(new URL(url).hash.split("?")[1]).get("q") ?? "";
    const follow = ({ oldURL, newURL }: HashChangeEvent): void => {
      if (queryOf(oldURL) !== queryOf(newURL)) setTyped(queryOf(newURL));
    };
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, []);
  useEffect(() => {
    const timer = typed === query ? undefined : setTimeout(() => replace(linkHere({ q: typed })), TYPING_MS);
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
      <div class="split">
        {query.trim() === "" ? <Browse /> : <Hits query={query} />}
        {ref && <Asset key={ref} name={ref} />}
      </div>
    </div>
  );
}

function Hits({ query }: { query: string }): JSX.Element {
  return (
    <Loaded query={useQuery("search", { query })}>
      {(hits) =>
        hits.length === 0 ? <Empty icon={SearchX} title="Nothing fits these words" /> : <Entries assets={hits} />
      }
    </Loaded>
  );
}

function Browse(): JSX.Element {
  const { type } = route.value.params;
  const [limit, setLimit] = useState(PAGE_SIZE);
  const query = useQuery("browse", { type, limit });
  // The list stays while more of it is fetched, so that the page does not jump.
  const last = useRef(query);
  last.current = query.data || query.error ? query : last.current;
  return (
    <Loaded query={last.current}>
      {({ counts, total, assets }) =>
        Object.keys(counts).length === 0 ? (
          <Empty icon={BookOpen} title="No skills, workflows, commands or notes yet">
            <p>What this project, you and the added bundles have shows here.</p>
          </Empty>
        ) : (
          <div class="stack">
            <nav class="tabs" aria-label="Types">
              <a href={linkHere({ type: undefined })} aria-current={type === undefined}>
                All
              </a>
              {Object.entries(counts).map(([each, amount]) => (
                <a key={each} href={linkHere({ type: each })} aria-current={each === type}>
                  {each} {number(amount)}
                </a>
              ))}
            </nav>
            <Entries assets={assets} />
            {total > assets.length && (
              <button type="button" onClick={() => setLimit(limit * 2)}>
                Show more ({number(total - assets.length)})
              </button>
            )}
          </div>
        )
      }
    </Loaded>
  );
}

function Entries({ assets }: { assets: Output<"browse">["assets"] }): JSX.Element {
  return (
    <div class="card entries">
      {assets.map(({ ref, name, type, description }) => (
        <a key={ref} href={linkHere({ ref, file: undefined })} aria-current={ref === route.value.params.ref} data-row>
          <strong>{plain(name)}</strong>
          <span class="pill">{type}</span>
          <p>{plain(description)}</p>
        </a>
      ))}
    </div>
  );
}

function Asset({ name }: { name: string }): JSX.Element {
  const { file } = route.value.params;
  const query = useQuery("show", { ref: name });
  const article = useRef<HTMLElement>(null);
  // On a narrow screen the asset is not beside the list, so it is scrolled into view.
  useEffect(() => article.current?.scrollIntoView({ block: "nearest" }), [query.data?.ref]);
  return (
    <article ref={article} class="card stack">
      <Loaded query={query}>
        {({ ref, type, tokens, text, files }) => (
          <>
            <h2>{plain(ref)}</h2>
            <div class="bar">
              <span class="soft grow">{facts(type, count(tokens, "token"))}</span>
              <Command text={`pawl ${type === "workflow" || type === "task" ? "run" : "show"}`} words={[ref]} />
            </div>
            {files.length > 0 && (
              <label class="inline">
                {count(files.length, "other file")}
                <select
                  value={file ?? ""}
                  onChange={({ currentTarget }) => replace(linkHere({ file: currentTarget.value }))}
                >
                  <option value="">The skill itself</option>
                  {files.map((each) => (
                    <option key={each} value={each}>
                      {plain(each)}
                    </option>
                  ))}
                </select>
              </label>
            )}
            {file ? <SkillFile name={ref} file={file} /> : <Text text={text} />}
          </>
        )}
      </Loaded>
    </article>
  );
}

function SkillFile({ name, file }: { name: string; file: string }): JSX.Element {
  return <Loaded query={useQuery("showFile", { ref: name, file })}>{(excerpt) => <Text {...excerpt} />}</Loaded>;
}

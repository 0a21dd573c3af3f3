import { type LucideIcon, TriangleAlert } from "lucide-preact";
import type { ComponentChildren, JSX } from "preact";
import type { ErrorView } from "../../../runs/index.ts";
import type { SerializedError } from "../lib/api.ts";
import { forTerminal } from "../lib/commands.ts";
import type { Query } from "../lib/hooks.ts";
import { Prose, plain, Text } from "./text.tsx";

interface Captioned {
  icon: LucideIcon;
  title: string;
  children?: ComponentChildren;
}

export function Empty({ icon: Icon, title, children }: Captioned): JSX.Element {
  return (
    <div class="empty">
      <Icon />
      <h3>{title}</h3>
      {children}
    </div>
  );
}

/** `tone` is a status. */
export function Notice({ icon: Icon, title, tone, children }: Captioned & { tone: string }): JSX.Element {
  return (
    <section class={`notice ${tone}`} role={tone === "failed" ? "alert" : undefined}>
      <Icon />
      <div>
        <h3>{plain(title)}</h3>
        {children}
      </div>
    </section>
  );
}

/**
 * Shows a hint. Hints are written for the CLI, so one that names a command or an option is marked as being for a
 * terminal.
 */
export function Hint({ text }: { text: string }): JSX.Element {
  return <Prose text={/\bpawl \w|(^|[\s`])--?[a-z]/.test(text) ? `In a terminal: ${forTerminal(text)}` : text} />;
}

/** Says that what is being read has a newer version, and shows that only when asked. */
export function Outdated({ refresh }: { refresh: (() => void) | undefined }): JSX.Element | null {
  if (!refresh) return null;
  return (
    <p class="buttons outdated">
      This has changed since it was opened.
      <button type="button" class="small" onClick={refresh}>
        Show the latest
      </button>
    </p>
  );
}

export function Problem({
  error,
  tone = "failed",
}: {
  error?: ErrorView | SerializedError | null;
  tone?: string;
}): JSX.Element | null {
  if (!error) return null;
  const problems = ("problems" in error && error.problems) || [];
  return (
    <Notice icon={TriangleAlert} title={error.message} tone={tone}>
      {problems.map(({ file, line, message }) => (
        <Prose key={`${file}${line}${message}`} text={`${file}:${line}: ${message}`} />
      ))}
      {"tail" in error && error.tail && <Text text={error.tail} />}
      {error.hint && <Hint text={error.hint} />}
    </Notice>
  );
}

/** Shows a query's data, its error, or a placeholder while it loads. */
export function Loaded<Data>({
  query,
  children,
}: {
  query: Query<Data>;
  children(data: Data): ComponentChildren;
}): JSX.Element {
  if (query.error) return <Problem error={query.error} />;
  if (query.data !== undefined) return <>{children(query.data)}</>;
  return (
    <div class="loading" role="status" aria-label="Loading">
      <i />
      <i />
      <i />
    </div>
  );
}

import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { SerializedError } from "../lib/api.ts";
import { type ActionSpec, useAction } from "../lib/hooks.ts";
import { currentPage, drafts, postNotice } from "../lib/session-state.ts";
import { Problem } from "./states.tsx";

type Fields = Record<string, string>;

interface DialogProps {
  title: string;
  onClose(): void;
  /** The dialog closes when `run` has succeeded, and otherwise says why it did not. */
  action?: Pick<ActionSpec, "failure"> & {
    label: string;
    isDanger?: boolean;
    isDisabled?: boolean;
    run(fields: Fields): ReturnType<ActionSpec["run"]>;
    onRefusal?(error: SerializedError): void;
  };
  /** Under this name, what is typed into its text areas is kept until it has been sent. */
  draft?: string;
  children: ComponentChildren;
}

export function Dialog({ title, onClose, action, draft, children }: DialogProps): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const { isBusy, run } = useAction();
  const [error, setError] = useState<SerializedError>();
  const shownError = useRef<{ title: string; error: SerializedError }>();
  const areas = (): HTMLTextAreaElement[] => [...(dialog.current?.querySelectorAll("textarea") ?? [])];
  const keepDraft = (fields: Fields | undefined): void => {
    if (draft !== undefined) drafts.value = { ...drafts.value, [draft]: fields };
  };
  useLayoutEffect(() => {
    const page = currentPage();
    for (const area of areas()) area.value = drafts.peek()[draft ?? ""]?.[area.name] ?? area.value;
    dialog.current?.showModal();
    // An error becomes a notice when its dialog closes, so that it stays visible.
    return () => shownError.current && postNotice(shownError.current, page);
  }, []);
  const close = (): void => dialog.current?.close();
  const submit = async (event: JSX.TargetedSubmitEvent<HTMLFormElement>): Promise<void> => {
    event.preventDefault();
    if (!action || isBusy) return;
    const fields = Object.fromEntries(new FormData(event.currentTarget)) as Fields;
    const spec = { failure: action.failure, run: () => action.run(fields) };
    shownError.current = undefined;
    const refusal = await run(spec, { showsRefusal: () => dialog.current?.open === true });
    shownError.current = refusal && { title: action.failure, error: refusal };
    setError(refusal);
    if (refusal) return action.onRefusal?.(refusal);
    keepDraft(undefined);
    close();
  };
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <form
        onSubmit={submit}
        onInput={() => keepDraft(Object.fromEntries(areas().map(({ name, value }) => [name, value])))}
      >
        <h2>{title}</h2>
        {children}
        <Problem error={error} />
        <footer>
          <button type="button" onClick={close}>
            {action ? "Back" : "Close"}
          </button>
          {action && (
            <button
              type="submit"
              class={action.isDanger ? "danger" : "primary"}
              disabled={action.isDisabled}
              aria-busy={isBusy}
            >
              {action.label}
            </button>
          )}
        </footer>
      </form>
    </dialog>
  );
}

import type { ComponentChildren, JSX } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { useAction } from "../lib/hooks.ts";
import { Problem } from "./states.tsx";

interface DialogProps {
  title: string;
  onClose(): void;
  /** The dialog closes when `run` has succeeded, and otherwise says why it did not. */
  action?: {
    label: string;
    isDanger?: boolean;
    isDisabled?: boolean;
    run(fields: Record<string, string>): Promise<unknown>;
  };
  children: ComponentChildren;
}

export function Dialog({ title, onClose, action, children }: DialogProps): JSX.Element {
  const dialog = useRef<HTMLDialogElement>(null);
  const { isBusy, error, run } = useAction();
  useLayoutEffect(() => dialog.current?.showModal(), []);
  const close = (): void => dialog.current?.close();
  const submit = (event: JSX.TargetedSubmitEvent<HTMLFormElement>): void => {
    event.preventDefault();
    const fields = Object.fromEntries(new FormData(event.currentTarget)) as Record<string, string>;
    if (action) run(() => action.run(fields).then(close));
  };
  return (
    <dialog ref={dialog} aria-label={title} onClose={onClose}>
      <form onSubmit={submit}>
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

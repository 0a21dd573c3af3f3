/** What a step awaits when its execution is over. The workflow is not told, so it cannot catch an abort and go on. */
export function never(): Promise<never> {
  return new Promise(() => {});
}

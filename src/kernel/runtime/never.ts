/**
 * Returns a promise that never settles. A step awaits it once its execution is over, so that the workflow cannot catch
 * an abort and continue.
 */
export function never(): Promise<never> {
  return new Promise(() => {});
}

/** The branch of a run: the one that was named, or else one that is made from the workflow and the run. */
export function branchNameOf(workflow: string, run: string, named: string | undefined): string {
  return named ?? `pawl/${workflow.replace(/[^\w-]+/g, "-")}-${run.slice(0, 8)}`;
}

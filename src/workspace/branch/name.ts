/** Returns the name of a run's branch: the given name, or else one built from the workflow and the run. */
export function branchNameOf(workflow: string, run: string, named: string | undefined): string {
  return named ?? `pawl/${workflow.replace(/[^\w-]+/g, "-")}-${run.slice(0, 8)}`;
}

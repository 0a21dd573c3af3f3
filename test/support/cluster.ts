import type { TestProject } from "vitest/node";
import { startPostgres } from "./postgres.ts";

declare module "vitest" {
  interface ProvidedContext {
    /** The URL of the cluster that `npm run test:postgres` shares among its files. Undefined under `npm test`. */
    postgres?: string;
  }
}

export default async function setup(project: TestProject) {
  const cluster = await startPostgres();
  project.provide("postgres", cluster.url);
  return cluster.stop;
}

// Answers GraphQL with GitHub's published schema, so that a query which GitHub would refuse is refused here too.
import { readFileSync } from "node:fs";
import { createRequire } from "node:module";
import { join } from "node:path";

const require = createRequire(import.meta.url);
const { buildClientSchema, graphql } = require("graphql");

let schema: unknown;

/** An error with the `type` by which GitHub classifies it. */
export const refusal = (type: string, message: string) => Object.assign(new Error(message), { type });

export const connection = (nodes: unknown[]) => ({ nodes, totalCount: nodes.length, pageInfo: { hasNextPage: false } });

export async function answerQuery({ query, variables }: { query: string; variables?: object }, rootValue: object) {
  const published = join(import.meta.dirname, "../node_modules/@octokit/graphql-schema/schema.json");
  schema ??= buildClientSchema(JSON.parse(readFileSync(published, "utf8")), { assumeValid: true });
  const { data, errors } = await graphql({ schema, source: query, variableValues: variables, rootValue });
  return {
    data,
    errors: errors?.map(({ message, path, originalError }: any) => ({ type: originalError?.type, message, path })),
  };
}

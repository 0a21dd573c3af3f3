// A review carries a hidden marker that names its commit, so that a later attempt or run can find it.
import { api, type Repository } from "./github.ts";

const QUERY = `query Reviews($owner: String!, $name: String!, $number: Int!) {
  repository(owner: $owner, name: $name) {
    pullRequest(number: $number) { reviews(last: 100) { nodes { databaseId: fullDatabaseId url body viewerDidAuthor } } }
  }
}`;

interface Review {
  databaseId: string;
  url: string;
  body: string;
  viewerDidAuthor: boolean;
}

export function markerOf(commit: string): string {
  return `<!-- pawl review of ${commit} -->`;
}

export function ownReview(repository: Repository, number: number, commit: string): Review | undefined {
  const [owner, name] = repository.name.split("/");
  type Reply = { data: { repository: { pullRequest: { reviews: { nodes: Review[] } } } } };
  const { data } = api<Reply>("list the reviews", repository, "POST", "graphql", {
    query: QUERY,
    variables: { owner, name, number },
  });
  return data.repository.pullRequest.reviews.nodes.find(
    (each) => each.viewerDidAuthor && each.body.startsWith(markerOf(commit)),
  );
}

// As much of GitHub as the built-in workflows use, on loopback. `gh` takes the host github.localhost to speak plain
// HTTP, and both it and git are given this server as their proxy, so that nothing they send can go elsewhere.
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdtempSync, realpathSync, rmSync } from "node:fs";
import { createServer, type IncomingMessage, type ServerResponse } from "node:http";
import type { AddressInfo } from "node:net";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { buffer, json } from "node:stream/consumers";
import { onTestFinished } from "vitest";
import type { Sandbox } from "../../support/pawl.ts";
import { answerQuery, connection, refusal } from "./graphql.ts";

export const TOKEN = "made-up-forge-token-4711";
export const REPOSITORY = "http://github.localhost/acme/widgets";
const VIEWER = "robot";

export const installed = (program: string) =>
  (process.env.PATH ?? "")
    .split(delimiter)
    .map((folder) => join(folder, program))
    .find(existsSync) as string;

interface Issue {
  number: number;
  title: string;
  body: string;
  closed?: boolean;
  labels?: string[];
  comments?: string[];
}

interface Pull {
  number: number;
  title: string;
  body: string;
  owner: string;
  headRefName: string;
  baseRefName: string;
  isDraft?: boolean;
  reviews: { id: number; author: string; body: string; commit?: string; event?: string }[];
}

export class Forge {
  readonly issues: Issue[] = [];
  readonly pulls: Pull[] = [];
  /** Holds the bare repositories, as `<owner>/widgets.git`. */
  readonly root = realpathSync(mkdtempSync(join(tmpdir(), "pawl-forge-")));
  /** Is awaited once a change has been made, and before its client hears of it. */
  afterChange: (change: "push" | "pull request" | "review") => unknown = () => {};
  mayPush = true;
  #url = "";

  static async start() {
    const forge = new Forge();
    const server = createServer(
      (request, response) =>
        void forge.#serve(request, response).catch((error) => response.writeHead(500).end(String(error))),
    );
    await once(server.listen(0, "127.0.0.1"), "listening");
    forge.#url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
    onTestFinished(() => {
      server.close().closeAllConnections();
      rmSync(forge.root, { recursive: true, force: true, maxRetries: 5 });
    });
    for (const owner of ["acme", VIEWER]) forge.git(["init", "-q", "--bare", "-b", "main"], owner);
    return forge;
  }

  /** Runs git on the server's own copy. */
  git(args: string[], owner = "acme") {
    const env = { PATH: process.env.PATH, GIT_CONFIG_NOSYSTEM: "1", GIT_DIR: join(this.root, owner, "widgets.git") };
    execFileSync("mkdir", ["-p", env.GIT_DIR]);
    return execFileSync("git", args, { env, encoding: "utf8" }).trim();
  }

  /** Gives a sandbox `gh`, logged in as `gh auth login` leaves it. Git gets no log-in of its own. */
  connect(box: Sandbox) {
    const proxies = `HTTP_PROXY=${this.#url} HTTPS_PROXY=${this.#url} NO_PROXY= no_proxy=`;
    Object.assign(box.env, { GH_HOST: "github.localhost", GH_NO_UPDATE_NOTIFIER: "1" });
    box.write({
      "../bin/gh": `#!/bin/sh
export ${proxies}
# gh gives git a log-in only for HTTPS.
if [ "$2" = git-credential ]; then sed 's/^protocol=http$/&s/' | ${installed("gh")} "$@"; else exec ${installed("gh")} "$@"; fi
`,
      "../home/.config/gh/hosts.yml": `github.localhost:\n  user: ${VIEWER}\n  oauth_token: ${TOKEN}\n  git_protocol: https\n`,
      "../home/.gitconfig": `[http]\n\tproxy = ${this.#url}\n`,
    });
  }

  async #serve(request: IncomingMessage, response: ServerResponse) {
    const url = new URL(request.url as string);
    if (url.hostname === "github.localhost") return this.#serveGit(url, request, response);
    const reply = (status: number, body: unknown) =>
      response.writeHead(status, { "content-type": "application/json; charset=utf-8" }).end(JSON.stringify(body));
    if (request.headers.authorization !== `token ${TOKEN}`) return reply(401, { message: "Bad credentials" });
    const body: any = request.method === "GET" ? {} : await json(request);
    if (url.pathname === "/graphql") return reply(200, await answerQuery(body, this.#root()));
    const answer = await this.#rest(`${request.method} ${url.pathname}`, body);
    return answer ? reply(200, answer) : reply(404, { message: "Not Found" });
  }

  async #rest(route: string, body: any) {
    const [, method, number, reviews, id] =
      /^(\w+) \/repos\/acme\/widgets\/pulls\/(\d+)(\/reviews)?(?:\/(\d+))?$/.exec(route) ?? [];
    const pull = this.pulls.find((each) => each.number === Number(number));
    if (!pull) return undefined;
    if (method === "PATCH" && !reviews) return Object.assign(pull, { title: body.title, body: body.body });
    if (method === "POST" && reviews)
      pull.reviews.push({
        id: 900 + pull.reviews.length,
        author: VIEWER,
        body: body.body,
        commit: body.commit_id,
        event: body.event,
      });
    const review = method === "PUT" ? pull.reviews.find((each) => each.id === Number(id)) : pull.reviews.at(-1);
    if (review?.author !== VIEWER) return undefined;
    review.body = body.body;
    await this.afterChange("review");
    return { html_url: `${REPOSITORY}/pull/${number}#pullrequestreview-${review.id}` };
  }

  /** Anyone may fetch, and a push needs the token. */
  async #serveGit(url: URL, request: IncomingMessage, response: ServerResponse) {
    const login = Buffer.from(request.headers.authorization?.split(" ")[1] ?? "", "base64").toString();
    const isPush = url.href.endsWith("git-receive-pack");
    if (isPush && !login.endsWith(`:${TOKEN}`))
      return response.writeHead(401, { "www-authenticate": 'Basic realm="GitHub"' }).end();
    if (isPush && !this.mayPush)
      return response.writeHead(403, { "content-type": "text/plain" }).end(`Permission denied to ${VIEWER}.`);
    const env = {
      PATH: process.env.PATH,
      GIT_CONFIG_NOSYSTEM: "1",
      GIT_PROJECT_ROOT: this.root,
      GIT_HTTP_EXPORT_ALL: "1",
      REMOTE_USER: VIEWER,
      PATH_INFO: url.pathname,
      QUERY_STRING: url.search.slice(1),
      REQUEST_METHOD: request.method,
      CONTENT_TYPE: request.headers["content-type"],
      HTTP_CONTENT_ENCODING: request.headers["content-encoding"],
    };
    const backend = spawn("git", ["http-backend"], { env, stdio: ["pipe", "pipe", "ignore"] });
    request.pipe(backend.stdin).on("error", () => {});
    const printed = await buffer(backend.stdout);
    const end = printed.indexOf("\r\n\r\n");
    const { Status = "200", ...headers } = Object.fromEntries(
      printed
        .subarray(0, end)
        .toString()
        .split("\r\n")
        .map((line) => line.split(": ")),
    );
    if (isPush && request.method === "POST") await this.afterChange("push");
    return response.writeHead(Number.parseInt(Status, 10), headers).end(printed.subarray(end + 4));
  }

  #root() {
    return {
      repository: ({ owner, name }: any) => {
        if (`${owner}/${name}` === "acme/widgets") return this.#repository();
        throw refusal("NOT_FOUND", `Could not resolve to a Repository with the name '${owner}/${name}'.`);
      },
      node: ({ id }: any) =>
        [...this.issues.map(issueNode), ...this.pulls.map(pullNode)].find((each) => each.id === id),
      createPullRequest: async ({ input }: any) => {
        const [headRefName, owner = "acme"] = input.headRefName.split(":").reverse();
        const { title, body, baseRefName, draft: isDraft } = input;
        if (this.git(["branch", "--list", headRefName], owner) === "")
          throw refusal("UNPROCESSABLE", "Head sha can't be blank");
        // GitHub refuses a second pull request for a branch. This takes it, so that a test can see one being asked for.
        const pull = {
          number: 100 + this.pulls.length,
          title,
          body,
          owner,
          headRefName,
          baseRefName,
          isDraft,
          reviews: [],
        };
        this.pulls.push(pull);
        await this.afterChange("pull request");
        return { pullRequest: pullNode(pull) };
      },
      addComment: ({ input }: any) => {
        const issue = this.issues.find(({ number }) => `issue-${number}` === input.subjectId) as Issue;
        issue.comments = [...(issue.comments ?? []), input.body];
        return { commentEdge: { node: { url: `${REPOSITORY}/issues/${issue.number}#issuecomment-1` } } };
      },
      search: ({ query }: any) => {
        const found = this.issues.filter(({ labels = [] }) =>
          labels.includes(/label:(\S+)/.exec(query)?.[1] as string),
        );
        return { ...connection(found.map(issueNode)), issueCount: found.length };
      },
    };
  }

  #repository() {
    const find = <Found extends { number: number }>(among: Found[], what: string, number: number) => {
      const found = among.find((each) => each.number === number);
      if (found) return found;
      throw refusal("NOT_FOUND", `Could not resolve to ${what} with the number of ${number}.`);
    };
    return {
      ...{ id: "repository", name: "widgets", nameWithOwner: "acme/widgets", url: REPOSITORY, owner: user("acme") },
      ...{ hasIssuesEnabled: true, hasWikiEnabled: false, isPrivate: false, viewerPermission: "WRITE" },
      ...{ mergeCommitAllowed: true, rebaseMergeAllowed: true, squashMergeAllowed: true },
      defaultBranchRef: { name: "main" },
      issueOrPullRequest: ({ number }: any) =>
        find([...this.issues.map(issueNode), ...this.pulls.map(pullNode)], "an issue or pull request", number),
      pullRequest: ({ number }: any) => pullNode(find(this.pulls, "a PullRequest", number)),
      pullRequests: ({ headRefName }: any) =>
        connection(this.pulls.filter((each) => each.headRefName === headRefName).map(pullNode)),
    };
  }
}

const user = (login: string) => ({ __typename: "User", id: login, login });

function issueNode({ number, title, body, closed = false, comments = [] }: Issue) {
  const commentNode = (text: string) => ({
    ...{ id: "comment", author: user("reporter"), authorAssociation: "NONE", body: text, url: REPOSITORY },
    ...{ createdAt: "2030-01-01T00:00:00Z", includesCreatedEdit: false, isMinimized: false, viewerDidAuthor: false },
  });
  const url = `${REPOSITORY}/issues/${number}`;
  return {
    __typename: "Issue",
    id: `issue-${number}`,
    number,
    title,
    body,
    url,
    closed,
    state: closed ? "CLOSED" : "OPEN",
    comments: connection(comments.map(commentNode)),
  };
}

function pullNode({ reviews, owner, ...pull }: Pull) {
  const url = `${REPOSITORY}/pull/${pull.number}`;
  const nodes = reviews.map(({ id, author, body }) => ({
    fullDatabaseId: String(id),
    url: `${url}#pullrequestreview-${id}`,
    body,
    viewerDidAuthor: author === VIEWER,
  }));
  return {
    ...pull,
    ...{
      __typename: "PullRequest",
      id: `pull-${pull.number}`,
      url,
      state: "OPEN",
      closed: false,
      comments: connection([]),
    },
    ...{ isCrossRepository: owner !== "acme", headRepositoryOwner: user(owner), reviews: connection(nodes) },
  };
}

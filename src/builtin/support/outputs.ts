// The results that one script hands to another.
import type { Repository } from "./github.ts";

export interface Issue {
  number: number;
  title: string;
  body: string;
  comments: { author: string; body: string }[];
}

export interface IssueStart {
  /** False when the issue has its pull request already. */
  is_new: boolean;
  issue: Issue;
  repository: Repository;
  branch: string;
  /** The branch to merge into, and the commit that the work starts from. */
  base: string;
  start: string;
  pull_request: string | null;
}

/** The subfolder of a review's checkout that holds the pull request's files. */
export const REVIEWED_FOLDER = "under-review";

export interface ReviewStart {
  /** False when this commit has its review already. */
  is_new: boolean;
  change: { number: number; title: string; body: string; base: string; head: string; folder: string };
  repository: Repository;
  review: string | null;
}

export interface Commands {
  check: string;
  /** Empty when there is nothing to install. */
  setup: string;
}

export interface CommandResult {
  passed: boolean;
  log: string;
}

/** What the reviewers have reported about one line. */
export interface Finding {
  path: string;
  line: number;
  reports: string[];
}

import "./prune.test.ts";

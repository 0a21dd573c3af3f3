#!/usr/bin/env node
import { writeSync } from "node:fs";
import { VERSION } from "./install.ts";

const argv = process.argv.slice(2);
// Scripts ask for the version often, and the answer needs none of the program.
if (argv.length === 1 && argv[0] === "--version") writeSync(1, `${VERSION}\n`);
else import("./cli.ts").then(({ cli }) => cli(argv)).then(process.exit);

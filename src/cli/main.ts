#!/usr/bin/env node
declare const PAWL_VERSION: string;

console.log(PAWL_VERSION);

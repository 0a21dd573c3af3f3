import "./fixtures.test.ts";

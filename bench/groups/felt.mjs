import { reportOf } from "../wide/report.mjs";

export const report = () => reportOf("felt.mjs");

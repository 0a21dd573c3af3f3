export function time({ low, median, high }) {
  const [unit, scale] = median < 1000 ? ["ms", 1] : ["s", 1000];
  const figure = (ms) => Number((ms / scale).toPrecision(3));
  return `${figure(median)} ${unit} (${figure(low)}–${figure(high)})`;
}

function verdict({ row: { target }, pawl, ratio, peakMb }) {
  const limits = [
    [target.ratio, ratio, "×"],
    [target.ms, pawl.median, " ms"],
    [target.peakMb, peakMb, " MB"],
  ].filter(([limit]) => limit !== undefined);
  return limits.map(([limit, got, unit]) => `${limit}${unit} ${got <= limit ? "met" : "**missed**"}`).join(", ");
}

const COLUMNS = {
  Work: ({ row }) => row.work,
  Pawl: ({ pawl }) => time(pawl),
  Baseline: ({ row }) => row.baseline.name,
  "Its time": ({ baseline }) => time(baseline),
  Ratio: ({ ratio }) => `${ratio.toFixed(2)}×`,
  "CPU ms: Pawl, baseline": ({ pawl, baseline }) => `${Math.round(pawl.cpuMs)}, ${Math.round(baseline.cpuMs)}`,
  "Commits a unit": ({ pawl }) => (pawl.commits ? pawl.commits.toFixed(2) : ""),
  "Peak memory": ({ peakMb }) => (peakMb === undefined ? "" : `${Math.round(peakMb)} MB`),
  "Target, at most": verdict,
  Rounds: ({ rounds }) => String(rounds),
};

/** The results as a Markdown table. */
export function table(results) {
  const body = results.map((result) => Object.values(COLUMNS).map((cell) => cell(result)));
  return markdown(Object.keys(COLUMNS), body);
}

export function markdown(head, body) {
  const widths = head.map((_, column) => Math.max(...[head, ...body].map((cells) => cells[column].length)));
  return [head, widths.map((width) => "-".repeat(width)), ...body]
    .map((cells) => `| ${cells.map((cell, column) => cell.padEnd(widths[column])).join(" | ")} |`)
    .join("\n");
}

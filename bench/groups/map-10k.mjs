import { largeMap } from "../large-map.mjs";

export default (scratch) => [largeMap(scratch, { size: 10_000, rounds: 3, peakMb: 200 })];

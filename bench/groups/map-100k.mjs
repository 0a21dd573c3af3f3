import { largeMap } from "../large-map.mjs";

export default (scratch) => [largeMap(scratch, { size: 100_000, rounds: 1, peakMb: 400 })];

// What the build knows: see scripts/build.mjs.
declare const PAWL_VERSION: string;

export const VERSION = PAWL_VERSION;
export const CLI_PATH = `${import.meta.dirname}/pawl.cjs`;
export const KEEPER_PATH = `${import.meta.dirname}/keeper.cjs`;

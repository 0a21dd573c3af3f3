// These are the paths of the files that scripts/build.mjs writes. In all of its output, `import.meta` refers to
// `pawl.cjs`.
declare const PAWL_VERSION: string;

export const VERSION = PAWL_VERSION;
export const CLI_PATH = `${import.meta.dirname}/pawl.cjs`;
export const SUPERVISOR_PATH = `${import.meta.dirname}/supervisor.cjs`;
export const CHUNK_FOLDER = `${import.meta.dirname}/chunks`;
/**
 * This folder exists only for the Node that ran the build, because V8 does not reject all bytecode that it cannot run.
 */
export const BYTECODE_FOLDER = `${import.meta.dirname}/bytecode/${process.version}-${process.platform}-${process.arch}`;

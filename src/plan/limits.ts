const KIB = 1024;
const MIB = 1024 * KIB;

export const MAX_SOURCE_BYTES: number = MIB;
export const MAX_PLAN_BYTES: number = 2 * MIB;
/** Children may take half of the plan's limit, so that they always leave room for the workflow that uses them. */
export const MAX_EMBEDDED_BYTES: number = MAX_PLAN_BYTES / 2;
/** The number of levels of workflows below the root. */
export const MAX_DEPTH = 8;

export const MAX_STEPS = 256;
export const MAX_ENGINES = 64;
export const MAX_PARAMS = 128;
export const MAX_BRANCHES = 256;
export const MAX_SCHEDULES = 256;
/** The number of env files and mappings that one `env` may list. */
export const MAX_ENV_ENTRIES = 64;

/** The size of one step's instructions, one rubric or one schema. */
export const MAX_TEXT_BYTES: number = 256 * KIB;
/** The depth of nested lists and mappings, in YAML or JSON. */
export const MAX_NESTING = 64;

/** How many parts of a schema one value may be checked against. */
export const MAX_SCHEMA_CHECKS = 10_000;

export const MAX_LOOPS = 100;
export const MAX_RETRIES = 100;
export const MAX_RESULT_BYTES: number = 64 * MIB;

// The configuration can change these.
export const DEFAULT_MAP_ITEMS = 10_000;
export const DEFAULT_MAP_CONCURRENCY = 4;
export const DEFAULT_MAX_CONCURRENCY = 16;
export const DEFAULT_MODEL_TIMEOUT_MS = 600_000;
export const DEFAULT_IDLE_TIMEOUT_MS = 30 * 60_000;

/** The reasons for which a unit can fail, as `retry.on` names them. */
export const FAILURE_REASONS = [
  "timeout",
  "spawn_failed",
  "non_zero_exit",
  "parse_error",
  "validation_error",
  "llm_rate_limit",
  "aborted",
  "auth",
  "server_error",
  "unavailable",
  "context_overflow",
  "tool_denied",
  "gave_up",
  "llm_content_filter",
  "result_too_large",
  "input_too_large",
] as const;

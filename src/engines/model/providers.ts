import { anthropic } from "./anthropic.ts";
import { openai } from "./openai.ts";

export const PROVIDERS = { openai, anthropic };

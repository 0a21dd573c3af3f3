import { PawlError } from "../base/errors.ts";

export const PARAM_NAME: RegExp = /^[A-Za-z_][A-Za-z0-9_]*$/;
export const STEP_ID: RegExp = /^[A-Za-z_][A-Za-z0-9_-]*$/;

const REFERENCE = /^(?:params\.([A-Za-z_]\w*)|steps\.([A-Za-z_][\w-]*)\.output|item)((?:\.[^\s.[\]{}]+|\[\d{1,9}\])*)$/;
const PART = /\.([^.[]+)|\[(\d+)\]/g;

export interface ParsedReference {
  root: "params" | "steps" | "item";
  /** The param's name or the step's id; empty for `item`. */
  name: string;
  path: (string | number)[];
}

export function isReference(text: string): boolean {
  return REFERENCE.test(text);
}

export function parseReference(text: string): ParsedReference {
  const match = REFERENCE.exec(text);
  if (!match) throw new PawlError("WORKFLOW_INVALID", `${JSON.stringify(text)} is not a reference`);
  const [, param, step, parts = ""] = match;
  const path = Array.from(parts.matchAll(PART), ([, key, index]) => key ?? Number(index));
  return { root: param ? "params" : step ? "steps" : "item", name: param ?? step ?? "", path };
}

import { PawlError } from "../base/errors.ts";
import { shellWord } from "./text.ts";

/** A param as it was typed. A bare flag has the value `true`, and the param's schema converts any other value later. */
export interface ParamFlag {
  name: string;
  value: string | true;
}

const isFlag = (word: string): boolean => /^--[A-Za-z_]/.test(word);

function split(pair: string): ParamFlag | undefined {
  const at = pair.indexOf("=");
  return at > 0 ? { name: pair.slice(0, at), value: pair.slice(at + 1) } : undefined;
}

/** Reads `--name value`, `--name=value` and `--name` from the words that no option took, then each `-p name=value`. */
export function paramFlags(words: string[], pairs: string[]): ParamFlag[] {
  const flags: ParamFlag[] = [];
  for (const word of words) {
    const last = flags.at(-1);
    if (isFlag(word)) flags.push(split(word.slice(2)) ?? { name: word.slice(2), value: true });
    else if (last?.value === true) last.value = word;
    else {
      throw new PawlError("USAGE", `Unexpected argument ${shellWord(word)}`, {
        hint: "Give a param as --name value. Quote a value that has spaces, and repeat the flag for a list.",
      });
    }
  }
  for (const pair of pairs) {
    const flag = split(pair);
    if (!flag) {
      throw new PawlError("USAGE", `-p takes name=value, and was given ${shellWord(pair)}`, {
        hint: "A value that starts with a dash is written --name=-value.",
      });
    }
    flags.push(flag);
  }
  return flags;
}

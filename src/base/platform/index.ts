import { linux } from "./linux.ts";
import { macos } from "./macos.ts";
import type { Platform } from "./types.ts";
import { windows } from "./windows.ts";

const KNOWN: Record<string, Platform> = { linux, darwin: macos(), win32: windows };

/** On an unknown Unix, Pawl uses Linux's folders. As on Windows, it cannot track processes there. */
export const platform: Platform = KNOWN[process.platform] ?? {
  ...windows,
  folders: linux.folders,
  refusal: { message: `Pawl cannot run commands or agents on ${process.platform}`, hint: "Use Linux or macOS." },
};

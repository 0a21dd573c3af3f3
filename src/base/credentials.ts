// Credentials that their issuers made recognizable. The prefixes are those that gitleaks and secretlint look for. Neither
// can be called here: one is a Go program, and the other reports on whole files, while output comes in pieces.

/** Each starts with a fixed prefix and has no white space, so a search takes linear time and never spans two words. */
const TOKENS = [
  // Model providers
  String.raw`sk-(?=[\w-]{0,40}\d)(?=[\w-]{0,60}?[A-Za-z\d]{16})[\w-]{20,}`,
  String.raw`AIza[\w-]{20,}`,
  String.raw`(?:gsk_|xai-|pplx-|r8_|hf_)[A-Za-z\d]{30,}`,
  String.raw`(?:ABSK|bedrock-api-key-)[A-Za-z\d+/]{28,}={0,2}`,
  // Code hosts and package registries
  String.raw`(?:gh[pousr]_|github_pat_|gl(?:pat|ptt|dt|rt|oas)-|dckr_pat_|pypi-AgE|ATATT3)[\w-]{20,}`,
  String.raw`(?:npm|rubygems)_[A-Za-z\d]{30,}`,
  // Clouds and infrastructure
  String.raw`A[KS]IA[A-Z\d]{16}\b`,
  String.raw`(?:ya29\.|GOCSPX-|hv[sbr]\.|tskey-[a-z]+-|sb_secret_)[\w-]{24,}`,
  String.raw`(?:do[opr]_v1_|dapi|pul-|sbp_)[a-f\d]{32,}`,
  String.raw`(?:dp\.pt\.|vc[pciark]_|nfp_|glsa_|sntryu_)[A-Za-z\d]{24}\w*`,
  String.raw`(?:ops_|glc_|sntrys_)eyJ[\w+/]{32,}={0,2}`,
  String.raw`AGE-SECRET-KEY-1[A-Z\d]{58}`,
  // Payments, messages and other services
  String.raw`(?:[sr]k_live_|whsec_|sq0(?:atp|csp)-|xox[abeprs]-|xapp-\d-)[\w-]{20,}`,
  String.raw`(?:shp(?:at|ca|pa|ss)_|lin_api_|ntn_)[A-Za-z\d]{32,}`,
  String.raw`SG\.[\w-]{22}\.[\w-]{43}`,
  String.raw`hooks\.slack\.com/(?:services|workflows|triggers)/[A-Za-z\d/]{40,}`,
  String.raw`discord(?:app)?\.com/api/webhooks/\d+/[\w-]{40,}`,
  // A JSON Web Token
  String.raw`eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*`,
];

/** A token starts a word. In JSON, or in coloured text, the character before it may be the end of an escape. */
const WORD_START = String.raw`(?:(?<![\w-])|(?<=\\[nrt]|\[[\d;]{0,16}m))`;

export const ISSUED_TOKEN = new RegExp(`${WORD_START}(?:${TOKENS.join("|")})`, "g");
export const PRIVATE_KEY_HEADER = /-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----/;

export function isIssuedKey(text: string): boolean {
  return text.search(ISSUED_TOKEN) >= 0 || PRIVATE_KEY_HEADER.test(text);
}

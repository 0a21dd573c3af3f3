// Recognizes credentials by their issuers' prefixes, which are those that gitleaks and secretlint look for. Pawl cannot
// call either tool: gitleaks is a Go program, and secretlint reads whole files, while output arrives in chunks.

/** Each entry has literal prefixes and the pattern of what follows them. No token contains white space. */
const TOKENS: [prefixes: string, rest: string][] = [
  // Model providers
  ["sk-", String.raw`(?=[\w-]{0,40}\d)(?=[\w-]{0,60}?[A-Za-z\d]{16})[\w-]{20,}`],
  ["AIza", String.raw`[\w-]{20,}`],
  ["gsk_ xai- pplx- r8_ hf_", String.raw`[A-Za-z\d]{30,}`],
  ["ABSK bedrock-api-key-", String.raw`[A-Za-z\d+/]{28,}={0,2}`],
  // Code hosts and package registries
  ["ghp_ gho_ ghu_ ghs_ ghr_ github_pat_ glpat- glptt- gldt- glrt- dckr_pat_ pypi-AgE ATATT3", String.raw`[\w-]{20,}`],
  ["npm_ rubygems_", String.raw`[A-Za-z\d]{30,}`],
  // Clouds and infrastructure
  ["AKIA ASIA", String.raw`[A-Z\d]{16}\b`],
  ["ya29. GOCSPX- hvs. hvb. hvr. tskey-auth- tskey-api- sb_secret_", String.raw`(?=[\w-]{0,40}\d)[\w-]{24,}`],
  ["doo_v1_ dop_v1_ dor_v1_ dapi pul- sbp_", String.raw`[a-f\d]{32,}`],
  ["dp.pt. vcp_ vci_ vca_ vcr_ vck_ nfp_ glsa_ sntryu_", String.raw`[A-Za-z\d]{24}\w*`],
  ["ops_eyJ glc_eyJ sntrys_eyJ", String.raw`[\w+/]{32,}={0,2}`],
  ["AGE-SECRET-KEY-1", String.raw`[A-Z\d]{58}`],
  // Payments, messages and other services
  ["sk_live_ rk_live_ whsec_ sq0atp- sq0csp- xoxa- xoxb- xoxe- xoxp- xoxr- xoxs- xapp-1-", String.raw`[\w-]{20,}`],
  ["shpat_ shpca_ shppa_ shpss_ lin_api_ ntn_", String.raw`[A-Za-z\d]{32,}`],
  ["SG.", String.raw`[\w-]{22}\.[\w-]{43}`],
  ["hooks.slack.com/", String.raw`(?:services|workflows|triggers)/[A-Za-z\d/]{40,}`],
  ["discord.com/api/webhooks/", String.raw`\d+/[\w-]{40,}`],
  // A JSON Web Token
  ["eyJ", String.raw`[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]*`],
];

const HEADER = "-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----";
/** Matches lines of base64, which may be escaped, indented or marked as lines of a diff. */
const KEY_BODY = String.raw`(?:[\w+/=\s\\:,]|-(?!----E))`;
const MAX_KEY_LENGTH = 16_384;

/**
 * Builds a pattern that matches only at the start of a word. In JSON or coloured text, a word may also follow an escape
 * sequence.
 */
function atWordStart(alternatives: string[]): string {
  return String.raw`(?:(?<![\w-])|(?<=\\[nrt]|\[[\d;]{0,16}m))(?:${alternatives.join("|")})`;
}

function anyOf(literals: string[]): string {
  return `(?:${literals.join("|").replaceAll(".", "\\.")})`;
}

const PREFIXES = TOKENS.flatMap(([prefixes]) => prefixes.split(" "));
const TOKEN = atWordStart(TOKENS.map(([prefixes, rest]) => anyOf(prefixes.split(" ")) + rest));

export const PRIVATE_KEY_HEADER = new RegExp(HEADER);
/** Matches a token, or a whole private key. */
export const CREDENTIAL = new RegExp(
  `${TOKEN}|${HEADER}${KEY_BODY}{64,${MAX_KEY_LENGTH}}-----END[A-Z ]{0,40}-----`,
  "g",
);
/** A quick check to run before `CREDENTIAL`. It rules out most texts many times faster. */
export const CREDENTIAL_PREFIX = new RegExp(anyOf([...PREFIXES, "-----BEGIN "]));

export function containsCredential(text: string): boolean {
  return text.search(CREDENTIAL) >= 0 || PRIVATE_KEY_HEADER.test(text);
}

let unfinished: RegExp | undefined;

/** Returns the offset of a credential that the next chunk might complete, or the text's length if there is none. */
export function unfinishedCredentialAt(text: string, from: number): number {
  // Most output ends in a newline, and only a private key continues past one.
  if (text.endsWith("\n") && !text.includes("-----BEGIN ", from)) return text.length;
  const starts = (prefix: string): string[] => Array.from(prefix, (_, end) => prefix.slice(0, end + 1));
  unfinished ??= new RegExp(
    `(?:${atWordStart([String.raw`${anyOf(PREFIXES)}[\w+/=.-]*`, anyOf([...new Set(PREFIXES.flatMap(starts))])])}` +
      `|${HEADER}${KEY_BODY}*(?:-----E[A-Z ]{0,40}-{0,4})?|-----B[A-Z ]{0,50}-{0,4}|-{1,5})$`,
    "g",
  );
  unfinished.lastIndex = Math.max(from, text.length - MAX_KEY_LENGTH);
  return unfinished.exec(text)?.index ?? text.length;
}

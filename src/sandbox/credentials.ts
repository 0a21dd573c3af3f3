// Lists where a user's credentials are stored, and removes credentials from settings files.
import { homedir, userInfo } from "node:os";
import { delimiter, isAbsolute, join } from "node:path";
import { CREDENTIAL } from "../base/credentials.ts";
import type { Variables } from "./paths.ts";

const words = (text: string): string[] => text.trim().split(/\s+/);

const IN_HOME = [
  // Keys and passwords
  ...words(".ssh .gnupg .netrc .pgpass .my.cnf .env .password-store .vault-token .local/share/keyrings"),
  // Clouds
  ...words(".aws .azure .kube .docker .oci .boto .s3cfg .fly .wrangler .pulumi/credentials.json .terraformrc"),
  ".terraform.d/credentials.tfrc.json",
  // Forges and registries
  ...words(".git-credentials .pypirc .cargo/credentials .cargo/credentials.toml .gem/credentials .composer/auth.json"),
  ...words(".m2/settings-security.xml .cache/huggingface/token .huggingface/token"),
  // Agents
  ...words(".claude .claude.json .codex .gemini .local/share/opencode .cursor .qwen .copilot"),
  // Shells and browsers, whose histories and profiles hold secrets too
  ...words(".bash_history .zsh_history .local/share/fish/fish_history .psql_history .mozilla"),
  ...["Keychains", "Cookies", "Application Support/Google/Chrome", "Application Support/Firefox"].map(
    (name) => `Library/${name}`,
  ),
];

const IN_CONFIG = words(`gh hub glab-cli git/credentials gcloud doctl rclone op sops helm/registry containers/auth.json
  composer/auth.json pypoetry/auth.toml netlify opencode github-copilot cursor google-chrome chromium BraveSoftware`);

/** These variables move a credential store to another path. */
const MOVED_BY = words(`GNUPGHOME NETRC PGPASSFILE AWS_SHARED_CREDENTIALS_FILE AWS_WEB_IDENTITY_TOKEN_FILE
  GOOGLE_APPLICATION_CREDENTIALS CLOUDSDK_CONFIG AZURE_CONFIG_DIR KUBECONFIG DOCKER_CONFIG GH_CONFIG_DIR
  CLAUDE_CONFIG_DIR CODEX_HOME`);

export function homeOf(env: Variables): string {
  return env.HOME || homedir();
}

export function configFolderOf(env: Variables): string {
  return env.XDG_CONFIG_HOME || join(homeOf(env), ".config");
}

function accountHome(): string[] {
  try {
    return [userInfo().homedir];
  } catch {
    // A container's user may have no entry in /etc/passwd.
    return [];
  }
}

export function credentialStores(env: Variables): string[] {
  const homes = [...new Set([homeOf(env), ...accountHome()])];
  const configs = [...new Set([configFolderOf(env), ...homes.map((home) => join(home, ".config"))])];
  return [
    ...homes.flatMap((home) => IN_HOME.map((name) => join(home, name))),
    ...configs.flatMap((folder) => IN_CONFIG.map((name) => join(folder, name))),
    ...(env.XDG_DATA_HOME ? [join(env.XDG_DATA_HOME, "opencode")] : []),
    ...MOVED_BY.flatMap((name) => env[name]?.split(delimiter) ?? []).filter((path) => isAbsolute(path)),
    ...["/etc/shadow", "/etc/ssh", "/etc/ssl/private"],
  ];
}

/** A line that sets a token or a password, in the formats of npm, Yarn, pip, Bundler, Gradle, Maven and git. */
const SECRET_LINE =
  /^.*(?:(?:_auth|auth_?token|authident|token|password|secret|extraheader)["']?\s*[=:]|<(?:password|passphrase)>).*$/gim;

export function withoutLogins(text: string): string {
  return text.replace(/(?<=\bhttps?:\/\/)[^\s/]+@/g, "");
}

export function withoutCredentials(settings: string): string {
  return withoutLogins(settings.replace(SECRET_LINE, "")).replace(CREDENTIAL, "");
}

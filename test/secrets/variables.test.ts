import { expect, test } from "vitest";
import { Vault } from "../../src/secrets/vault.ts";

const secretsOf = (name: string, value: string) => new Vault({ [name]: value }).open({ env: {} }).secrets;
const GITHUB = `ghp_${"a1".repeat(18)}`;
const STRIPE = `sk_live_${"b2".repeat(12)}`;

test.each([
  ["DB_PASS", "hunter2-hunter2"],
  ["MYSQL_PWD", "mysql-pwd-value"],
  ["SECRET_KEY_BASE", "rails-secret-base-value"],
  ["API_TOKEN_PROD", "prod-token-value"],
  ["PRIVATE_KEY_PEM", "pem-value-12345"],
  ["SLACK_WEBHOOK_URL", "https://hooks.example.invalid/T0/B0/webhookvalue"],
  ["npm_config__auth", "dXNlcjpwYXNzd29yZA=="],
  ["AWS_SECRET_ACCESS_KEY", "/k7MDENGbPxRfiCY/wJalrXUtnFEMIEXAMPLEKEY"],
  ["POSTGRES_PASSWORD", "postgres"],
  ["ANYTHING", GITHUB],
  ["ANYTHING", "-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXktdjEAAAAA\n-----END OPENSSH PRIVATE KEY-----"],
])("all of %s is a secret", (name, value) => {
  expect(secretsOf(name, value)).toEqual([value]);
});

test.each([
  ["postgres://app:s3cret%21pass@db/main", ["s3cret%21pass", "s3cret!pass"]],
  ["postgres://app:marzipan@db/main", ["app:marzipan"]],
  ["jdbc:postgresql://db/main?user=app&password=s3cret-pass&ssl=true", ["s3cret-pass"]],
  ["AccountName=app;AccountKey=c2VjcmV0IGtleQ==;EndpointSuffix=example.invalid", ["c2VjcmV0IGtleQ=="]],
  ["https://0123456789abcdef0123456789abcdef@errors.example.invalid/1", ["0123456789abcdef0123456789abcdef"]],
  ["Authorization=Bearer 0123456789abcdefXYZ", ["0123456789abcdefXYZ"]],
  [`--stripe ${STRIPE} --verbose`, [STRIPE]],
])("a part of %s is a secret", (value, parts) => {
  expect(secretsOf("SETTINGS", value)).toEqual(parts);
});

test.each([
  ["PWD", "/home/someone/project"],
  ["OLDPWD", "/nowhere/project"],
  ["SSH_AUTH_SOCK", "/tmp/ssh-XXXX/agent.123"],
  ["XAUTHORITY", "/nowhere/.Xauthority"],
  ["SSH_KEY", "~/.ssh/id_ed25519"],
  ["GOOGLE_APPLICATION_CREDENTIALS", "/etc/google/account.json"],
  ["PASSWORD_STORE_DIR", "/nowhere/.password-store"],
  ["AWS_WEB_IDENTITY_TOKEN_FILE", "token.jwt"],
  ["GIT_ASKPASS", "askpass-helper.sh"],
  ["GIT_AUTHOR_NAME", "Some Body"],
  ["GIT_CONFIG_KEY_0", "credential.helper"],
  ["TOKENIZERS_PARALLELISM", "disabled"],
  ["MAX_THINKING_TOKENS", "10000000"],
  ["TOKEN_LIFETIME", "86400000"],
  ["SECRET_NAME", "prod/db/password1"],
  ["OAUTH_TOKEN_URL", "https://login.example.invalid/oauth/token"],
  ["PROXY_AUTH", "negotiate"],
  ["DATABASE_URL", "postgres://postgres:postgres@localhost/app"],
  ["REMOTE", "ssh://git@example.invalid/project.git"],
  ["BRANCH", "sk-1234-fix-the-login-page-again"],
  ["PAWL_PARAM_page_token", "0123456789"],
])("%s holds no secret", (name, value) => {
  expect(secretsOf(name, value)).toEqual([]);
});

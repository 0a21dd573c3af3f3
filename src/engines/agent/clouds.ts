// An agent that calls its model through a cloud needs that cloud's log-in in the sandbox.
import { join } from "node:path";
import { configFolderOf, homeOf } from "../../sandbox/credentials.ts";
import type { Needs } from "../../sandbox/needs.ts";
import type { Variables } from "../../sandbox/paths.ts";

interface Cloud {
  hosts: string[];
  variables: RegExp;
  login(env: Variables): (string | undefined)[];
}

export const AWS: Cloud = {
  hosts: ["*.amazonaws.com"],
  variables: /^AWS_/,
  login: (env) => [join(homeOf(env), ".aws"), env.AWS_SHARED_CREDENTIALS_FILE, env.AWS_WEB_IDENTITY_TOKEN_FILE],
};

export const GOOGLE_CLOUD: Cloud = {
  hosts: ["*.googleapis.com"],
  variables: /^(GOOGLE|GCLOUD|CLOUD_ML)_/,
  login: (env) => [env.CLOUDSDK_CONFIG ?? join(configFolderOf(env), "gcloud"), env.GOOGLE_APPLICATION_CREDENTIALS],
};

export const AZURE: Cloud = {
  hosts: ["*.services.ai.azure.com", "*.openai.azure.com", "login.microsoftonline.com"],
  variables: /^AZURE_/,
  login: (env) => [env.AZURE_CONFIG_DIR ?? join(homeOf(env), ".azure")],
};

export function withClouds(needs: Needs, clouds: Cloud[], env: Variables): Needs {
  const patterns = [needs.variables ?? [], ...clouds.map(({ variables }) => variables)].flat();
  return {
    ...needs,
    hosts: [...(needs.hosts ?? []), ...clouds.flatMap(({ hosts }) => hosts)],
    variables: new RegExp(patterns.map(({ source }) => source).join("|")),
    read: [...(needs.read ?? []), ...clouds.flatMap(({ login }) => login(env).flatMap((path) => path || []))],
  };
}

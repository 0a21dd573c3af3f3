// Generates the systemd or launchd file that keeps a worker running.
import { join } from "node:path";
import { PawlError } from "../../base/errors.ts";
import { homeFolders } from "../../project/home.ts";
import type { Session } from "../session.ts";

export type Manager = "systemd" | "launchd";

export interface Service {
  text: string;
  /** Where to save it, and the command that then starts it. */
  path: string;
  start: string;
  /** The worker reads its keys and passwords from this file, so `text` holds none. */
  envFile: string;
}

interface ServiceSpec {
  name: string;
  argv: string[];
  env: [name: string, value: string][];
  log: string;
}

const PASSED_VARIABLES = ["PATH", "PAWL_HOME", "PAWL_CONFIG", "XDG_CONFIG_HOME", "XDG_STATE_HOME"];
/** launchd cannot read a file of variables, so a shell does that under both service managers. */
const WITH_ENV_FILE = 'set -a; [ ! -e "$0" ] || . "$0"; exec "$@"';
/** How long a worker may drain before it is killed. */
const STOP_SECONDS = 600;

function systemdWord(text: string): string {
  return `"${text.replace(/["\\]/g, "\\$&").replaceAll("%", "%%")}"`;
}

function systemdUnit({ argv, env }: ServiceSpec): string {
  return `[Unit]
Description=Pawl worker

[Service]
ExecStart=${argv.map((word) => systemdWord(word).replaceAll("$", "$$$$")).join(" ")}
${env.map(([name, value]) => `Environment=${systemdWord(`${name}=${value}`)}`).join("\n")}
Restart=always
RestartSec=5
# Units in flight outlive a worker, and the next one adopts them.
KillMode=process
TimeoutStopSec=${STOP_SECONDS}

[Install]
WantedBy=default.target
`;
}

function plistString(text: string): string {
  return `<string>${text.replace(/[&<>]/g, (mark) => `&#${mark.charCodeAt(0)};`)}</string>`;
}

function launchdJob({ name, argv, env, log }: ServiceSpec): string {
  return `<?xml version="1.0" encoding="UTF-8"?>
<plist version="1.0">
<dict>
  <key>Label</key>${plistString(name)}
  <key>ProgramArguments</key>
  <array>
${argv.map((word) => `    ${plistString(word)}`).join("\n")}
  </array>
  <key>EnvironmentVariables</key>
  <dict>
${env.map(([variable, value]) => `    <key>${variable}</key>${plistString(value)}`).join("\n")}
  </dict>
  <key>StandardErrorPath</key>${plistString(log)}
  <key>KeepAlive</key><true/>
  <key>AbandonProcessGroup</key><true/>
  <key>ExitTimeOut</key><integer>${STOP_SECONDS}</integer>
</dict>
</plist>
`;
}

/** `pawl` is the argv that starts this copy of Pawl. */
export function serviceFor(session: Session, manager: Manager, pawl: string[], queue: string): Service {
  const { config, state } = homeFolders(session.env);
  const envFile = join(config, "worker.env");
  // The URL is kept without its password so that it fails loudly. With no URL, the worker would silently use SQLite.
  const given = { ...session.env, PAWL_HOME: session.env.PAWL_HOME && state, PAWL_DATABASE_URL: session.database };
  const env = [...PASSED_VARIABLES, ...(session.hasDefaultDatabase ? [] : ["PAWL_DATABASE_URL"])].flatMap(
    (name): ServiceSpec["env"] => {
      const value = (given as Session["env"])[name];
      return value ? [[name, value]] : [];
    },
  );
  const name = `pawl-worker-${queue.replace(/[^\w-]/g, "_")}`;
  const argv = ["/bin/sh", "-c", WITH_ENV_FILE, envFile, ...pawl, "worker", `--queue=${queue}`];
  const job = { name, argv, env, log: join(state, `${name}.log`) };
  const odd = [...argv, ...env.flat(), job.log].find((text) => /\p{Cc}/u.test(text));
  if (odd !== undefined)
    throw new PawlError("USAGE", `A ${manager} file cannot hold the control character in ${JSON.stringify(odd)}`);
  if (manager === "systemd") {
    const start = `systemctl --user enable --now ${name}`;
    return { text: systemdUnit(job), path: `~/.config/systemd/user/${name}.service`, start, envFile };
  }
  const path = `~/Library/LaunchAgents/${name}.plist`;
  return { text: launchdJob(job), path, start: `launchctl bootstrap gui/$(id -u) ${path}`, envFile };
}

import { closeSync, existsSync, constants as files, openSync } from "node:fs";
import { Socket } from "node:net";
import { constants } from "node:os";
import { getSystemErrorName } from "node:util";
import type * as Koffi from "koffi";
import type { ExitStatus, Spawn } from "./child.ts";

// These constants have the same values in glibc and musl.
const O_CLOEXEC = 0x80000;
const F_SETFL = 4;
const WNOHANG = 1;
const POSIX_SPAWN = { SETSIGDEF: 0x04, SETSIGMASK: 0x08, SETSID: 0x80 };
/** This size is enough for any of the C library's opaque structures. */
const OPAQUE_BYTES = 1024;
const DEFAULT_PATH = "/usr/local/bin:/bin:/usr/bin";
const { ENOENT, ENOEXEC, EACCES, EINVAL } = constants.errno;

function systemError(errno: number): Error {
  const code = getSystemErrorName(-errno);
  return Object.assign(new Error(code), { code });
}

function exitOf(status: number): ExitStatus {
  const number = status & 0x7f;
  if (number === 0) return { code: status >> 8, signal: null };
  const [signal] = Object.entries(constants.signals).find(([, value]) => value === number) ?? [`signal ${number}`];
  return { code: null, signal };
}

/** Finds the program as `execvp` does, but on the new process's PATH. `start` returns 0 or an errno. */
function search(argv: string[], path: string, start: (file: string, argv: string[]) => number): void {
  const [program = "", ...args] = argv;
  const isPath = program.includes("/");
  let errno = ENOENT;
  for (const file of isPath ? [program] : path.split(":").map((folder) => `${folder || "."}/${program}`)) {
    if (!isPath && !existsSync(file)) continue;
    errno = start(file, argv);
    // A script with no `#!` line is run by the shell.
    if (errno === ENOEXEC) errno = start("/bin/sh", ["/bin/sh", file, ...args]);
    if (errno === 0) return;
    if (errno !== EACCES && errno !== ENOENT) break;
  }
  throw systemError(errno);
}

/** Starts processes with `posix_spawn`, which copies nothing of the supervisor, and gives them real pipes. */
export function libcSpawn(koffi: typeof Koffi): Spawn {
  const libc = koffi.load(null);
  const pipe2 = libc.func("int pipe2(int *ends, int flags)");
  const fcntl = libc.func("int fcntl(int fd, int command, ...)");
  const waitpid = libc.func("int waitpid(int pid, int *status, int options)");
  const initActions = libc.func("int posix_spawn_file_actions_init(void *actions)");
  const addDup2 = libc.func("int posix_spawn_file_actions_adddup2(void *actions, int from, int to)");
  const destroyActions = libc.func("int posix_spawn_file_actions_destroy(void *actions)");
  const posixSpawn = libc.func(
    "int posix_spawn(int *pid, const char *file, void *actions, void *attributes, const char **argv, const char **env)",
  );

  // The process gets a new session, with no signal blocked or ignored. It would otherwise inherit Node's ignored
  // SIGPIPE.
  const attributes = Buffer.alloc(OPAQUE_BYTES);
  const flags = POSIX_SPAWN.SETSID | POSIX_SPAWN.SETSIGDEF | POSIX_SPAWN.SETSIGMASK;
  libc.func("int posix_spawnattr_init(void *)")(attributes);
  libc.func("int posix_spawnattr_setflags(void *, short)")(attributes, flags);
  libc.func("int posix_spawnattr_setsigmask(void *, void *)")(attributes, Buffer.alloc(OPAQUE_BYTES));
  libc.func("int posix_spawnattr_setsigdefault(void *, void *)")(attributes, Buffer.alloc(OPAQUE_BYTES, 0xff));

  const actions = Buffer.alloc(OPAQUE_BYTES);
  const returned = new Int32Array(new ArrayBuffer(8));
  const nothing = openSync("/dev/null", "r");
  const running = new Map<number, (exit: ExitStatus) => void>();
  // A signal's listener does not keep Node alive, so this timer does while any process runs.
  const alive = setInterval(() => {}, 2 ** 30).unref();

  process.on("SIGCHLD", () => {
    for (const [pid, onExit] of running) {
      if (waitpid(pid, returned, WNOHANG) !== pid) continue;
      running.delete(pid);
      onExit(exitOf(returned[0] as number));
    }
    if (running.size === 0) alive.unref();
  });

  return ({ argv, cwd, env, stdin }) => {
    const variables = Object.entries(env).map(([name, value]) => `${name}=${value}`);
    if ([...argv, ...variables].some((text) => text.includes("\0"))) throw systemError(EINVAL);
    const ours: number[] = [];
    const theirs: number[] = [];
    /** Gives the process one end of a new pipe as this descriptor, and returns the other. */
    const connect = (fd: number): number => {
      if (pipe2(returned, O_CLOEXEC) !== 0) throw systemError(koffi.errno());
      const [their, our] = (fd === 0 ? [returned[0], returned[1]] : [returned[1], returned[0]]) as [number, number];
      ours.push(our);
      theirs.push(their);
      addDup2(actions, their, fd);
      return our;
    };
    initActions(actions);
    try {
      const input = stdin === undefined ? undefined : connect(0);
      if (input === undefined) addDup2(actions, nothing, 0);
      const [stdout, stderr] = [connect(1), connect(2)];
      process.chdir(cwd);
      search(argv, env.PATH ?? DEFAULT_PATH, (file, words) =>
        posixSpawn(returned, file, actions, attributes, [...words, null], [...variables, null]),
      );
      const pid = returned[0] as number;
      // The remaining set-up comes after the spawn, so that it overlaps with the process's start-up.
      for (const fd of ours) fcntl(fd, F_SETFL, "int", files.O_NONBLOCK);
      alive.ref();
      const exit = new Promise<ExitStatus>((resolve) => running.set(pid, resolve));
      return {
        pid,
        exit,
        stdout,
        stderr,
        stdin: input === undefined ? null : new Socket({ fd: input, readable: false }),
      };
    } catch (error) {
      for (const fd of ours) closeSync(fd);
      throw error;
    } finally {
      for (const fd of theirs) closeSync(fd);
      destroyActions(actions);
      process.chdir("/");
    }
  };
}

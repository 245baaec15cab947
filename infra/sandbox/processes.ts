// Processes that outlive the command that started them. Each is known by a pid file.
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, existsSync, linkSync, openSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { hasCode } from './errors.js';
import { holdsWithin } from './wait.js';

const KILL_TIMEOUT_MS = 10_000;

export interface Command {
  program: string;
  args: string[];
  env: NodeJS.ProcessEnv;
}

/** When a living process started. Pids are used again, so only the pair names one process. */
function birthOf(pid: number): string | undefined {
  if (process.platform !== 'linux') {
    const env = { PATH: process.env.PATH, TZ: 'UTC', LC_ALL: 'C' };
    const { stdout } = spawnSync('ps', ['-o', 'stat=,lstart=', '-p', String(pid)], { encoding: 'utf8', env });
    const [state, ...started] = stdout.trim().split(/\s+/);
    return state && !state.startsWith('Z') ? started.join('-') : undefined;
  }
  try {
    const stat = readFileSync(`/proc/${pid}/stat`, 'utf8');
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ');
    // A zombie's other threads may still hold its ports and file locks.
    if (fields[0] === 'Z' && Number(fields[17]) <= 1) return undefined;
    return `${readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim()}/${fields[19]}`;
  } catch (error) {
    if (hasCode(error, 'ENOENT') || hasCode(error, 'ESRCH')) return undefined;
    throw error;
  }
}

/** Writes beside the pid file, so that no reader ever sees half of one. */
function draftPidFile(pidFile: string, pid: number): string {
  const draft = `${pidFile}.${process.pid}.draft`;
  writeFileSync(draft, `${pid}\n${birthOf(pid) ?? 'ended'}\n`);
  return draft;
}

/** The pid in the file, if that very process still runs. */
export function livePid(pidFile: string): number | undefined {
  try {
    const [first, birth] = readFileSync(pidFile, 'utf8').split('\n');
    const pid = Number(first);
    return Number.isInteger(pid) && pid > 1 && birth && birthOf(pid) === birth ? pid : undefined;
  } catch (error) {
    if (hasCode(error, 'ENOENT')) return undefined;
    throw error;
  }
}

/** Takes a pid file as a lock for this process. A lock whose holder has died is free. */
export function tryLock(pidFile: string): boolean {
  if (existsSync(pidFile) && livePid(pidFile) === undefined) rmSync(pidFile, { force: true });
  const draft = draftPidFile(pidFile, process.pid);
  try {
    linkSync(draft, pidFile);
    return true;
  } catch (error) {
    if (hasCode(error, 'EEXIST')) return false;
    throw error;
  } finally {
    rmSync(draft);
  }
}

export function unlock(pidFile: string): void {
  if (livePid(pidFile) === process.pid) rmSync(pidFile);
}

/** Starts a process in a session of its own, where the terminal's Ctrl-C does not reach it. */
export async function launch(command: Command, files: { pidFile: string; logFile: string }): Promise<number> {
  const log = openSync(files.logFile, 'a');
  const child = spawn(command.program, command.args, { env: command.env, detached: true, stdio: ['ignore', log, log] });
  closeSync(log);
  child.unref();
  if (child.pid === undefined) throw ((await once(child, 'error')) as [Error])[0];
  renameSync(draftPidFile(files.pidFile, child.pid), files.pidFile);
  return child.pid;
}

/** Signals the file's process, if it still runs. */
export function signalProcess(pidFile: string, signal: NodeJS.Signals): void {
  const pid = livePid(pidFile);
  try {
    if (pid !== undefined) process.kill(pid, signal);
  } catch (error) {
    if (!hasCode(error, 'ESRCH')) throw error;
  }
}

/** Asks the file's process to end, kills it after `graceMs`, and returns once it is gone. */
export async function endProcess(pidFile: string, graceMs: number): Promise<void> {
  const gone = (): boolean => livePid(pidFile) === undefined;
  if (graceMs > 0) signalProcess(pidFile, 'SIGTERM');
  if (!(await holdsWithin(graceMs, gone))) signalProcess(pidFile, 'SIGKILL');
  if (!(await holdsWithin(KILL_TIMEOUT_MS, gone))) throw new Error(`process ${livePid(pidFile)} does not end`);
  rmSync(pidFile, { force: true });
}

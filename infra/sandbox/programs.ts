import { execa } from 'execa';
import { createHash, randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, readdir, rm, symlink } from 'node:fs/promises';
import { homedir } from 'node:os';
import { basename, delimiter, join, resolve } from 'node:path';
import { condaPlatform, fetchMicromamba, USE_LINUX } from './micromamba.js';
import { tryLock, unlock } from './processes.js';
import { holdsWithin } from './wait.js';

const LOCK_TIMEOUT_MS = 30 * 60_000;

/** conda-forge packages that are installed together, each as `NAME=VERSION`. */
export interface ProgramSet {
  name: string;
  packages: string[];
}

export const SANDBOX_PROGRAMS: ProgramSet = {
  name: 'sandbox',
  packages: ['etcd=3.4.16', 'kubernetes-server=1.34.3', 'kubernetes-client=1.34.3', 'temporalio-cli=1.7.0'],
};
export const KUBERNETES_VERSION = '1.34';

export interface InstallOptions {
  /** Supplies PATH and XDG_CACHE_HOME. */
  env?: NodeJS.ProcessEnv;
  progress?: (line: string) => void;
  signal?: AbortSignal;
}

/** Installs the set into the user's cache unless it is there, and returns the folder of its programs. */
export async function ensurePrograms(set: ProgramSet, options: InstallOptions = {}): Promise<string> {
  const { env = process.env, signal } = options;
  const cache = resolve(env.XDG_CACHE_HOME || join(homedir(), '.cache'), 'joiner');
  const digest = createHash('sha256').update([condaPlatform(), ...set.packages].join(' '));
  const home = join(cache, `${set.name}-${digest.digest('hex').slice(0, 12)}`);
  const bin = join(home, 'bin');
  if (existsSync(bin)) return bin;

  await mkdir(cache, { recursive: true });
  const lock = join(cache, 'install.pid');
  const locked = await holdsWithin(LOCK_TIMEOUT_MS, () => {
    signal?.throwIfAborted();
    return tryLock(lock);
  });
  if (!locked) throw new Error(`another process has been installing programs for too long; its pid is in ${lock}`);
  try {
    if (!existsSync(bin)) await install(set, cache, home, options);
    return bin;
  } finally {
    unlock(lock);
  }
}

// A conda environment cannot be moved, so it is built under a name of its own and then linked.
// An install that was cut short has no link, and the next one clears it away.
async function install(set: ProgramSet, cache: string, home: string, options: InstallOptions): Promise<void> {
  const { env = process.env, signal, progress } = options;
  progress?.(`Installing ${set.packages.join(', ')} from conda-forge into ${cache}…`);
  const leftovers = (await readdir(cache)).filter((entry) => entry.startsWith(basename(home)));
  for (const entry of leftovers) await rm(join(cache, entry), { recursive: true, force: true, maxRetries: 3 });

  const own = installerOnPath(env.PATH ?? '');
  const installer = own ?? (await fetchMicromamba(cache, { signal }));
  const prefix = `${home}.${randomUUID().slice(0, 8)}`;
  const args = ['create', '--yes', '--quiet', '--prefix', prefix, '-c', 'conda-forge', '--override-channels'];
  const result = await execa(installer, [...args, ...set.packages], {
    env: own ? env : { ...env, MAMBA_ROOT_PREFIX: join(cache, 'mamba') },
    extendEnv: false,
    stdin: 'ignore',
    all: true,
    reject: false,
    cancelSignal: signal,
  });
  if (result.failed) {
    await rm(prefix, { recursive: true, force: true });
    signal?.throwIfAborted();
    const platform = condaPlatform();
    const said = (result.all || result.shortMessage || '').trim().split('\n').slice(-6).join(' ').replace(/\s+/g, ' ');
    const advice = platform === 'linux-64' ? '' : ` conda-forge may not build them for ${platform}. ${USE_LINUX}`;
    throw new Error(`${basename(installer)} could not install ${set.packages.join(', ')}: ${said}${advice}`);
  }
  await symlink(basename(prefix), home);
}

function installerOnPath(path: string): string | undefined {
  const folders = path.split(delimiter).filter(Boolean);
  return ['micromamba', 'mamba', 'conda']
    .flatMap((name) => folders.map((folder) => join(folder, name)))
    .find((candidate) => existsSync(candidate));
}

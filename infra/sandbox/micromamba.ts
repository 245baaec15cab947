import { createHash } from 'node:crypto';
import { existsSync } from 'node:fs';
import { mkdir, rename, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { messageOf } from './errors.js';

const VERSION = '2.9.0-0';
const RELEASE_URL = `https://github.com/mamba-org/micromamba-releases/releases/download/${VERSION}`;
const DOWNLOAD_TIMEOUT_MS = 300_000;

const CONDA_PLATFORMS: Record<string, string> = {
  'linux/x64': 'linux-64',
  'linux/arm64': 'linux-aarch64',
  'darwin/x64': 'osx-64',
  'darwin/arm64': 'osx-arm64',
};

export const USE_LINUX = 'Use Linux on x86-64: a virtual machine, a container or, on Windows, WSL 2.';

/** conda-forge's name for a platform. Throws where the sandbox cannot run. */
export function condaPlatform(os: string = process.platform, arch: string = process.arch): string {
  const platform = CONDA_PLATFORMS[`${os}/${arch}`];
  if (!platform) throw new Error(`the sandbox's servers do not run on ${os}/${arch}. ${USE_LINUX}`);
  return platform;
}

async function download(url: string, signal?: AbortSignal): Promise<Buffer> {
  try {
    const timeout = AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS);
    const response = await fetch(url, { signal: signal ? AbortSignal.any([signal, timeout]) : timeout });
    if (!response.ok) throw new Error(`HTTP ${response.status}`);
    return Buffer.from(await response.arrayBuffer());
  } catch (error) {
    const advice = 'Put micromamba, mamba or conda on PATH, and try again.';
    throw new Error(`cannot download ${url}: ${messageOf(error)}. ${advice}`, { cause: error });
  }
}

/** Fetches micromamba into `folder`, once, and checks it against the SHA-256 that its release publishes. */
export async function fetchMicromamba(
  folder: string,
  { releaseUrl = RELEASE_URL, signal }: { releaseUrl?: string; signal?: AbortSignal } = {},
): Promise<string> {
  const home = join(folder, `micromamba-${VERSION}`);
  const program = join(home, 'micromamba');
  if (existsSync(program)) return program;

  const url = `${releaseUrl}/micromamba-${condaPlatform()}`;
  const published = (await download(`${url}.sha256`, signal)).toString().trim().split(/\s+/)[0];
  const binary = await download(url, signal);
  const actual = createHash('sha256').update(binary).digest('hex');
  if (actual !== published)
    throw new Error(`${url} has the checksum ${actual}, not the published one; it was not kept`);

  await mkdir(home, { recursive: true });
  const draft = `${program}.${process.pid}`;
  await writeFile(draft, binary, { mode: 0o755 });
  await rename(draft, program);
  return program;
}

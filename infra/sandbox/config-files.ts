import { generateKeyPairSync } from 'node:crypto';
import { existsSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { CLUSTER_NAME, sandboxEnvironment } from './environment.js';
import { loopbackUrl, type SandboxFolder, type Settings } from './folder.js';
import { packageRoot } from './package-root.js';

export const JOINER_MAIN = join(packageRoot, 'dist/cli/main.js');

export function shellWord(text: string): string {
  return /^[\w@%+=:,./-]*$/.test(text) ? text : `'${text.replaceAll("'", `'\\''`)}'`;
}

/** Writes what the servers and their clients read. */
export function writeConfigFiles(folder: SandboxFolder, settings: Settings): void {
  for (const name of ['bin', 'pki']) mkdirSync(folder.path(name), { recursive: true });
  const write = (name: string, text: string, mode = 0o600): void => writeFileSync(folder.path(name), text, { mode });

  const variables = Object.entries(sandboxEnvironment(folder, settings));
  write('env', variables.map(([name, value]) => `export ${name}=${shellWord(value)}\n`).join(''));
  write('bin/joiner', `#!/bin/sh\nexec ${shellWord(process.execPath)} ${shellWord(JOINER_MAIN)} "$@"\n`, 0o755);
  // To the AWS CLI and boto3, a blank AWS_PROFILE names a profile, which must exist.
  write('aws-config', '[profile ""]\n');
  write('temporal.toml', '');

  write('pki/tokens.csv', `${settings.adminToken},admin,admin,system:masters\n`);
  if (!existsSync(folder.path('pki/service-accounts.key'))) {
    const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    write('pki/service-accounts.key', privateKey.export({ type: 'sec1', format: 'pem' }).toString());
  }

  const server = loopbackUrl(settings.ports.apiserver, 'https');
  const kubeconfig = {
    apiVersion: 'v1',
    kind: 'Config',
    clusters: [{ name: CLUSTER_NAME, cluster: { server, 'certificate-authority': folder.clusterCa } }],
    users: [{ name: 'admin', user: { token: settings.adminToken } }],
    contexts: [{ name: CLUSTER_NAME, context: { cluster: CLUSTER_NAME, user: 'admin' } }],
    'current-context': CLUSTER_NAME,
  };
  write('kubeconfig', stringify(kubeconfig));
}

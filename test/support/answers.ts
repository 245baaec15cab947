// What tests ask of `joiner explain`, `history` and `status`.
import { expect } from '@jest/globals';
import { execa } from 'execa';
import { JOINER_MAIN } from '../../infra/sandbox/config-files.js';
import { eventually } from './eventually.js';
import { deployment } from './manifests.js';
import type { Sandbox } from './sandbox.js';

/** An operator's shell, which has a kubeconfig and none of the sandbox's other settings. */
export function asOperator(sandbox: Sandbox, args: string[], env: Record<string, string> = {}) {
  return execa(process.execPath, [JOINER_MAIN, ...args], {
    env: { KUBECONFIG: sandbox.folder.kubeconfig, ...env },
    extendEnv: false,
    reject: false,
  });
}

/** The output of a command that must succeed. */
export async function answer(sandbox: Sandbox, ...args: string[]) {
  const { exitCode, stdout, stderr } = await asOperator(sandbox, args);
  expect({ exitCode, stderr }).toEqual({ exitCode: 0, stderr: '' });
  return stdout;
}

/** Repeats a command until it says this, and returns all that it says. */
export function answerWith(sandbox: Sandbox, text: string, ...args: string[]) {
  return eventually(
    async () => {
      const output = await answer(sandbox, ...args);
      expect(output).toContain(text);
      return output;
    },
    { intervalMs: 1_000 },
  );
}

/** Pods for the pool of the same name, each of which wants a node of its own. */
export function loners(name: string, replicas: number) {
  const apart = [{ topologyKey: 'kubernetes.io/hostname', labelSelector: { matchLabels: { app: name } } }];
  const affinity = { podAntiAffinity: { requiredDuringSchedulingIgnoredDuringExecution: apart } };
  return deployment({ name, replicas, podSpec: { affinity, nodeSelector: { 'karpenter.sh/nodepool': name } } });
}

export function claimsOf(sandbox: Sandbox, pool: string) {
  return sandbox.list('nodeclaims', { labelSelector: `karpenter.sh/nodepool=${pool}` });
}

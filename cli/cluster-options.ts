import type { Command } from 'commander';

export interface ClusterOptions {
  kubeconfig?: string;
  context?: string;
}

export function addClusterOptions(command: Command): Command {
  return command
    .option('--kubeconfig <file>', 'the kubeconfig to use (KUBECONFIG)')
    .option('--context <name>', "the kubeconfig's context to use");
}

const FLAG_BEFORE_VALUE = /^(--kubeconfig|--context|--namespace|-n)$/;
const FLAG_WITH_VALUE = /^((--kubeconfig|--context|--namespace)=|-n.)/;

/** kubectl takes these flags before the command too, and aliases such as `joiner --context prod` rely on that. */
export function withCommandFirst(words: readonly string[]): string[] {
  for (let at = 0; ;) {
    const word = words[at];
    if (word === undefined) return [...words];
    if (FLAG_BEFORE_VALUE.test(word)) at += 2;
    else if (FLAG_WITH_VALUE.test(word)) at += 1;
    else return [word, ...words.slice(0, at), ...words.slice(at + 1)];
  }
}

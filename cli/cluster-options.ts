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

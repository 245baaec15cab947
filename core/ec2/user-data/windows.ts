import { UserDataError, type Bootstrap } from './bootstrap.js';
import { kubeletFlags } from './kubelet-flags.js';

/** PowerShell also ends a string at a typographic quote. The launch agent ends the script at the closing tag. */
function quote(text: string): string {
  if (/<\/powershell/i.test(text)) throw new UserDataError(`${JSON.stringify(text)} cannot be part of a script`);
  return `'${text.replace(/['‘’‚‛]/g, '$&$&')}'`;
}

export function windowsUserData(bootstrap: Bootstrap): string {
  const { cluster, kubelet, custom } = bootstrap;
  const parameters = Object.entries({
    EKSClusterName: cluster.name,
    APIServerEndpoint: cluster.endpoint,
    Base64ClusterCA: cluster.caBundle,
    KubeletExtraArgs: kubeletFlags(bootstrap),
    DNSClusterIP: kubelet.clusterDNS?.[0],
  }).flatMap(([name, value]) => (value ? `-${name} ${quote(value)}` : []));
  const lines = [
    '<powershell>',
    custom,
    '[string]$EKSBootstrapScriptFile = "$env:ProgramFiles\\Amazon\\EKS\\Start-EKSBootstrap.ps1"',
    `& $EKSBootstrapScriptFile ${parameters.join(' ')}`,
    '</powershell>',
  ];
  return lines.filter(Boolean).join('\n');
}

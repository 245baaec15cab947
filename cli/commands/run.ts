import { Option, type Command } from 'commander';
import { flagOf, SETTINGS, variableOf, type SettingSpec } from '../../core/settings/table.js';
import { addClusterOptions, type ClusterOptions } from '../cluster-options.js';

export function define(program: Command): void {
  const command = program.command('run').description('run the controller in the foreground');
  command.option('--dry-run', 'only report what it would launch and remove; write nothing, and use no Temporal');
  addClusterOptions(command);
  for (const [name, spec] of Object.entries(SETTINGS)) command.addOption(optionFor(name, spec));
  command.action(async (flags: ClusterOptions & Record<string, unknown>) => {
    const heap = await import('../../worker/runtime/heap.js');
    heap.keepHeapsSmall();
    heap.compactHeapsNowAndThen();
    const { readSettings } = await import('../settings.js');
    const settings = readSettings(flags, { forController: true });
    const stop = new AbortController();
    for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => stop.abort());
    const run = flags.dryRun
      ? (await import('../../worker/dry-run/dry-run.js')).runDry
      : (await import('../../worker/run.js')).runJoiner;
    await run(settings, flags, stop.signal);
    // Ends the watches, timers and connections with the process.
    process.exit(0);
  });
}

function optionFor(name: string, { type, choices, help, default: fallback }: SettingSpec): Option {
  const value = type === 'switch' ? '[true|false]' : `<${choices?.join('|') ?? type}>`;
  return new Option(
    `${flagOf(name)} ${value}`,
    `${help} (${variableOf(name)}${fallback ? `, default ${fallback}` : ''})`,
  );
}

#!/usr/bin/env node
import { Command, CommanderError } from 'commander';
import { readdirSync, readFileSync } from 'node:fs';
import { basename } from 'node:path';
import { withCommandFirst } from './cluster-options.js';
import { reportFailure } from './failure.js';

/** Each file in commands/ is one command. It imports anything heavy inside its action, so that `--help` stays quick. */
interface CommandFile {
  define(program: Command): void;
}

// The AWS SDK would otherwise open every command with several lines about Node's version.
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED ??= 'true';

const manifest = readFileSync(new URL('../../package.json', import.meta.url), 'utf8');
const { version, description } = JSON.parse(manifest) as { version: string; description: string };

const isKubectlPlugin = basename(process.argv[1] ?? '') === 'kubectl-joiner';

const program = new Command(isKubectlPlugin ? 'kubectl joiner' : 'joiner')
  .description(description)
  .version(version)
  .exitOverride()
  .configureOutput({
    outputError: (text, write) =>
      write(
        `joiner: ${text
          .replace(/^error: /, '')
          .trim()
          .replaceAll('\n', ' ')}\n`,
      ),
  });

const folder = new URL('commands/', import.meta.url);
const files = readdirSync(folder).map((file) => import(new URL(file, folder).href) as Promise<CommandFile>);
for (const file of await Promise.all(files)) file.define(program);

// A reader that leaves early, such as `head`, is no failure.
process.stdout.on('error', (error: NodeJS.ErrnoException) => process.exit(error.code === 'EPIPE' ? 0 : 1));

try {
  await program.parseAsync(withCommandFirst(process.argv.slice(2)), { from: 'user' });
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? 0 : 2;
  // Exits at once, since a command that failed half-way may have left a connection open.
  else process.exit(reportFailure(error));
}

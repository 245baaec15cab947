import { createInterface } from 'node:readline';
import { UsageError } from '../failure.js';

/** Returns only on a yes. */
export async function confirm(plan: string[], { yes }: { yes?: boolean }): Promise<void> {
  if (yes) return;
  process.stderr.write(`${plan.join('\n')}\nGo on? [y/N] `);
  const lines = createInterface({ input: process.stdin });
  const answer = await new Promise<string | undefined>((resolve) => {
    lines.once('line', resolve).once('close', () => resolve(undefined));
  });
  lines.close();
  if (!process.stdin.isTTY) process.stderr.write('\n');
  if (answer === undefined) throw new UsageError('no answer came, so nothing was changed; --yes skips the question');
  if (!/^y(es)?$/i.test(answer.trim())) throw new Error('not confirmed, so nothing was changed');
}

import type { Command } from 'commander';
import { addDeletionOptions, type DeletionOptions } from '../deletion/options.js';
import { parseObjectArgument } from '../object-argument.js';

export function define(program: Command): void {
  const command = program
    .command('delete')
    .description('delete a node, nodeclaim, nodepool or ec2nodeclass, and follow the cascade')
    .usage('KIND/NAME [options]')
    .argument('<object...>', 'KIND/NAME, or KIND NAME');
  addDeletionOptions(command).action(async (words: string[], options: DeletionOptions) => {
    const argument = parseObjectArgument(words, ['node', 'nodeclaim', 'nodepool', 'ec2nodeclass']);
    const { deleteObject } = await import('../deletion/delete-object.js');
    await deleteObject(argument, options);
  });
}

import { expect, test } from '@jest/globals';
import { UsageError } from '../../../cli/failure.js';
import { parseObjectArgument } from '../../../cli/object-argument.js';

const parse = (line: string) => parseObjectArgument(line.split(' '), ['node', 'ec2nodeclass']);

test.each(['ec2nodeclass/a.b', 'EC2NodeClass a.b', 'ec2nc/a.b', 'ec2nodeclasses.karpenter.k8s.aws/a.b'])(
  '%s',
  (line) => {
    expect(parse(line)).toEqual({ kind: 'ec2nodeclass', name: 'a.b' });
  },
);

test.each(['node', 'node/', '/a', 'node/a/b', 'node/a node/b', 'pod/a', 'node/..'])('%s is wrong usage', (line) => {
  expect(() => parse(line)).toThrow(UsageError);
});

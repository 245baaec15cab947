import { test } from '@jest/globals';
import { consolidation, rollout } from '../support/crash-sweep/scenarios.js';
import { sweep, SWEEP_TIMEOUT_MS } from '../support/crash-sweep/sweep.js';
import { useSandbox } from '../support/sandbox.js';

const sandbox = useSandbox({ worker: false });

test.each([consolidation, rollout])(
  '$name survives kill -9 before and after each write',
  (scenario) => sweep(sandbox, scenario),
  SWEEP_TIMEOUT_MS,
);

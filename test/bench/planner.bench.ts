// What plans cost and how long they take. docs/performance.md has the method and the last figures.
import { spawnSync } from 'node:child_process';
import { existsSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { DEFAULT_PLAN_OPTIONS, prepare } from '../../core/scheduling/planner.js';
import { daemonSet, deployment, nodePool } from '../support/manifests.js';
import { planOf, snapshotOf, withNodes } from '../support/planning.js';
import { median } from './report.js';

const RUNS = 3;
const MAX_MEMORY_MB = 1000;
const TARGETS = [
  { workload: 'services-200', maxRatio: 1.08, maxMillis: 200 },
  { workload: 'services-5k', maxRatio: 1.03, maxMillis: 1_000 },
  { workload: 'alibaba-cpu', maxRatio: 1.04, maxMillis: 1_000 },
  { workload: 'alibaba-gpu', maxRatio: 1.13, maxMillis: 2_000 },
  { workload: 'constrained-5k', maxRatio: 1.06, maxMillis: 1_000 },
  { workload: 'constrained-50k', maxRatio: 1.06, maxMillis: 10_000 },
];

const root = join(import.meta.dirname, '../..');
const shared = join(root, '../shared');
const REPORT_MEMORY = 'data:text/javascript,process.on("exit",()=>console.error(process.resourceUsage().maxRSS))';

const node = (...args: string[]) => spawnSync(process.execPath, args, { encoding: 'utf8', maxBuffer: 2 ** 28 });

/** In a new process, as a user would run it, so that the time includes the compiler's warm-up. */
function planOnce(file: string) {
  const command = ['plan', '-f', file, '--catalog', join(shared, 'data/ec2-us-east-1.json'), '-o', 'json'];
  const { status, stdout, stderr } = node('--import', REPORT_MEMORY, join(root, 'dist/cli/main.js'), ...command);
  if (status !== 0) throw new Error(`joiner plan failed on ${file}: ${stderr}`);
  const { planMillis } = JSON.parse(stdout) as { planMillis: number };
  return { stdout, planMillis, memoryMb: Math.round(Number(stderr.trim().split('\n').at(-1)) / 1024) };
}

function measure({ workload, maxRatio, maxMillis }: (typeof TARGETS)[number], scratch: string) {
  const file = join(shared, `workloads/${workload}.json`);
  const runs = Array.from({ length: RUNS }, () => planOnce(file));
  writeFileSync(join(scratch, 'plan.json'), runs[0]!.stdout);
  const verdict = node(join(shared, 'workloads/check-plan.mjs'), file, join(scratch, 'plan.json')).stdout;
  const { valid, nodes, overLowerBound } = JSON.parse(verdict) as {
    valid: boolean;
    nodes: number;
    overLowerBound: number;
  };
  const planMillis = median(runs.map((run) => run.planMillis));
  const memoryMb = Math.max(...runs.map((run) => run.memoryMb));
  const isMet = valid && overLowerBound <= maxRatio && planMillis <= maxMillis && memoryMb < MAX_MEMORY_MB;
  if (!isMet) process.exitCode = 1;
  return { workload, valid, nodes, overLowerBound, maxRatio, planMillis, maxMillis, memoryMb, isMet };
}

function timed<Result>(work: () => Result): [Result, number] {
  const startMs = performance.now();
  return [work(), performance.now() - startMs];
}

/** What consolidation asks: could this node's pods go elsewhere? */
function measureSimulations() {
  const spread = (app: string, topologyKey: string) => ({
    topologySpreadConstraints: [
      { topologyKey, maxSkew: 1, whenUnsatisfiable: 'DoNotSchedule', labelSelector: { matchLabels: { app } } },
    ],
  });
  const apps = Array.from({ length: 400 }, (_, at) => {
    const key = ['topology.kubernetes.io/zone', 'kubernetes.io/hostname'][at % 4];
    const size = { cpu: `${100 + (at % 7) * 100}m`, memory: `${256 * (1 + (at % 5))}Mi` };
    return deployment({ name: `app${at}`, replicas: 50, ...size, podSpec: key ? spread(`app${at}`, key) : {} });
  });
  const pool = nodePool({ requirements: [{ key: 'karpenter.k8s.aws/instance-cpu', operator: 'Lt', values: ['9'] }] });
  const empty = snapshotOf(pool, daemonSet(), ...apps);
  const snapshot = structuredClone(withNodes(empty, planOf(empty)));
  const [cluster, prepareMillis] = timed(() => prepare(snapshot, DEFAULT_PLAN_OPTIONS));
  const times = snapshot.nodes.slice(0, 100).map(({ metadata: { name } }) => {
    const pods = snapshot.pods.filter(({ spec }) => spec.nodeName === name);
    return timed(() => cluster.simulate({ without: [name], pods }))[1];
  });
  const size = { nodes: snapshot.nodes.length, pods: snapshot.pods.length };
  return { ...size, prepareMillis: Math.round(prepareMillis), simulateMillis: Number(median(times).toFixed(1)) };
}

if (existsSync(join(shared, 'workloads'))) {
  const scratch = mkdtempSync(join(tmpdir(), 'joiner-bench-'));
  try {
    console.table(TARGETS.map((target) => measure(target, scratch)));
  } finally {
    rmSync(scratch, { recursive: true });
  }
} else {
  console.log('The packing workloads are skipped: ../shared is absent.');
}
console.table([measureSimulations()]);

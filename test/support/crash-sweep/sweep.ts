// Kills the controller before and after each write of a scenario.
import { expect } from '@jest/globals';
import type { Sandbox } from '../sandbox.js';
import { pointsAround, type CrashPoint } from './crash-chain.js';
import { play, type Scenario } from './play.js';

/** Only a backstop: each wait has a limit of its own. */
export const SWEEP_TIMEOUT_MS = 3_600_000;

function isLeftToAnother(scenario: Scenario, point: CrashPoint): boolean {
  const has = ({ writes, racyWrites = [] }: Scenario) =>
    [...writes, ...racyWrites].flatMap(pointsAround).includes(point);
  return !has(scenario) && (scenario.buildsOn ?? []).some(has);
}

/**
 * Plays the scenario until it has been killed at all of `points`. One run seldom does: a node that joins while Joiner
 * is down is never reported as awaited. Returns the kills, and the points that a run with no kill did not come to.
 */
export async function killAt(
  sandbox: Sandbox,
  scenario: Scenario,
  points: CrashPoint[],
  isWantedToo: (point: CrashPoint) => boolean = () => false,
): Promise<{ kills: CrashPoint[][]; missed: CrashPoint[]; runs: number }> {
  const kills: CrashPoint[][] = [];
  const isDue = (point: CrashPoint) => !kills.flat().includes(point);
  for (let runs = 1; ; runs++) {
    const run = await play(
      sandbox,
      scenario,
      (point) => isDue(point) && (points.includes(point) || isWantedToo(point)),
    );
    kills.push(...run.kills);
    const missed = points.filter(isDue);
    if (missed.length === 0 || run.kills.length === 0) return { kills, missed, runs };
  }
}

export async function sweep(sandbox: Sandbox, scenario: Scenario): Promise<void> {
  const { writes } = await play(sandbox, { ...scenario, copies: 1 }, () => false);
  const isOwn = (point: CrashPoint) => !isLeftToAnother(scenario, point);
  const points = [...new Set([...scenario.writes, ...writes])].flatMap(pointsAround).filter(isOwn);
  // A write that only recovery makes, such as the undoing of a mark, is a crash point too.
  const { kills, missed, runs } = await killAt(sandbox, scenario, points, isOwn);
  const hits = kills.flat();

  const lines = [
    `${scenario.name}: ${hits.length} crash points, in ${kills.length} kills and ${runs} runs`,
    ...hits.map((hit) => `  ${hit}${points.includes(hit) ? '' : ' (not in the recording)'}`),
    ...missed.map((point) => `  NOT ${point}: that write came of a race, and an undisturbed run went without it`),
  ];
  process.stderr.write(`${lines.join('\n')}\n`);
  expect(missed.filter((point) => scenario.writes.flatMap(pointsAround).includes(point))).toEqual([]);
}

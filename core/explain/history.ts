import { compareText, groupBy } from '../collections.js';
import type { Story, StoryEvent } from '../step.js';

/** One line of `joiner history -o json`. */
export interface HistoryEntry {
  time: string;
  nodeClaim: string;
  node: string | null;
  nodePool: string | null;
  event: string;
  cause: string | null;
  detail: string;
  instanceId: string | null;
  instanceType: string | null;
}

export interface Period {
  sinceMs: number;
  untilMs: number;
}

export interface Subject {
  kind: 'node' | 'nodeclaim' | 'nodepool' | 'ec2nodeclass';
  name: string;
}

const SUBJECT_FIELDS = {
  node: 'node',
  nodeclaim: 'nodeClaim',
  nodepool: 'nodePool',
  ec2nodeclass: 'nodeClass',
} as const;
/** The events before any cause. */
const BEGINNING = ['Launched', 'Registered', 'Initialized'];

export const isAbout = (story: Story, { kind, name }: Subject): boolean => story[SUBJECT_FIELDS[kind]] === name;

export function isWithin({ time }: StoryEvent, { sinceMs, untilMs }: Period): boolean {
  const timeMs = Date.parse(time);
  return sinceMs <= timeMs && timeMs <= untilMs;
}

export const eventOf = (story: Story, name: string): StoryEvent | undefined =>
  story.events.find(({ event }) => event === name);

/** The event with which its end began, if it has. */
export const endingOf = (story: Story): StoryEvent | undefined =>
  story.events.find(({ event }) => !BEGINNING.includes(event));

/**
 * One story for each claim, oldest first. A claim has several runs after continue-as-new or a restart, each of which
 * tells its life from the start, so the one that tells most is the whole.
 */
export function mergeRuns(stories: Story[]): Story[] {
  const lives = groupBy(stories, ({ uid, nodeClaim, instanceId }) => uid ?? `${nodeClaim}/${instanceId}`);
  return [...lives.values()]
    .map((runs) => runs.reduce((fullest, run) => (run.events.length > fullest.events.length ? run : fullest)))
    .filter(({ events }) => events.length > 0)
    .sort((one, other) => compareText(one.events[0]!.time, other.events[0]!.time));
}

export function hasCause({ cause }: { cause?: string | null }, causes: readonly string[] | undefined): boolean {
  return !causes || causes.some((wanted) => wanted.toLowerCase() === cause?.toLowerCase());
}

/** Oldest first. Events of the same second keep the order of their story. */
export function entriesOf(stories: Story[], period: Period): HistoryEntry[] {
  const entries = stories.flatMap((story) =>
    story.events
      .filter((event) => isWithin(event, period))
      .map(({ time, event, detail }) => ({
        time,
        nodeClaim: story.nodeClaim,
        node: story.node ?? null,
        nodePool: story.nodePool ?? null,
        event,
        cause: BEGINNING.includes(event) ? null : (story.cause ?? null),
        detail,
        instanceId: story.instanceId ?? null,
        instanceType: story.instanceType ?? null,
      })),
  );
  return entries.sort((one, other) => compareText(one.time, other.time));
}

/** From its launch to the start of its end. Undefined if it lacks either. */
export function lifetimeMs(story: Story): number | undefined {
  const [launched, ending] = [eventOf(story, 'Launched'), endingOf(story)];
  return launched && ending && Date.parse(ending.time) - Date.parse(launched.time);
}

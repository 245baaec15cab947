import { setFlagsFromString } from 'node:v8';

const COMPACT_EVERY_MS = 10 * 60_000;
const COMPACT_FOR_MS = 60_000;

/**
 * Makes V8 collect garbage sooner.
 * V8 lets a heap grow to four times what is in use before it collects, and this process has four heaps. It would do
 * so in a pod too, up to the memory limit of each, since no thread knows of the others.
 */
export function keepHeapsSmall(): void {
  setFlagsFromString('--heap-growing-percent=25');
  // Only the threads that start from now on obey this. Each would otherwise keep 32 MB for its young objects.
  setFlagsFromString('--max-semi-space-size=4');
}

/**
 * Pods that have gone leave holes in each heap, which V8 lets grow to half of it. Optimizing for size closes them in its
 * ordinary collections, but costs CPU, so it is on only now and then.
 */
export function compactHeapsNowAndThen(setFlags: (flags: string) => void = setFlagsFromString): void {
  setInterval(() => {
    setFlags('--optimize-for-size');
    setTimeout(() => setFlags('--no-optimize-for-size'), COMPACT_FOR_MS).unref();
  }, COMPACT_EVERY_MS).unref();
}

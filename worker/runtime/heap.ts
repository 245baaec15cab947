import { setFlagsFromString } from 'node:v8';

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

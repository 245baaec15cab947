import { setTimeout as sleep } from 'node:timers/promises';
import type { KubeClient } from '../../activities/kube/client.js';
import { hasStatus } from '../../activities/kube/connection.js';
import { messageOf } from '../../core/errors.js';
import type { Settings } from '../../core/settings/parse.js';
import { absenceNotice, controllerPresence } from './controller-presence.js';

const LOOK_EVERY_MS = 500;
const QUIET_BEFORE_ASKING_MS = 10_000;

/** Prints each new line of progress until `look` returns none. It outlasts a restart of the controller or the API server. */
export async function follow(
  kube: KubeClient,
  settings: Settings,
  look: () => Promise<string | undefined>,
): Promise<void> {
  let shown: string | undefined;
  let askAtMs = Date.now() + QUIET_BEFORE_ASKING_MS;
  let wasGone = false;
  for (;;) {
    const line = await look().catch((error: unknown) => {
      if (hasStatus(error, 401, 403)) throw error;
      return `Cannot see the progress: ${messageOf(error)}`;
    });
    if (line === undefined) return;
    if (line !== shown) {
      console.error((shown = line));
      askAtMs = Date.now() + QUIET_BEFORE_ASKING_MS;
    } else if (Date.now() >= askAtMs) {
      const isGone = (await controllerPresence(kube, settings).catch(() => 'unknown')) === 'gone';
      if (isGone && !wasGone) console.error(`Waiting, as ${absenceNotice(settings)}. It goes on when that returns.`);
      wasGone = isGone;
      askAtMs = Date.now() + QUIET_BEFORE_ASKING_MS;
    }
    await sleep(LOOK_EVERY_MS);
  }
}

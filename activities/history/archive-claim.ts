import { messageOf } from '../../core/errors.js';
import { fullTimelineOf } from '../../core/history/timeline.js';
import type { ClaimContext } from '../nodeclaim/context.js';
import { currentPrice } from './price.js';
import { within } from './within.js';

const LONGEST_PRICE_WAIT_MS = 1_000;
/** A busy API server takes seconds over a read and a write, and until then a crash would lose the timeline. */
const LONGEST_WRITE_WAIT_MS = 10_000;

/**
 * Puts a claim's timeline in the archive, before the claim goes. A deletion must finish, so a slow write goes on by itself,
 * and one that fails is left to the `history-archive` controller.
 */
export async function archiveClaim(context: ClaimContext): Promise<void> {
  const { services, claim, terminatedAtMs } = context;
  const timeline = fullTimelineOf(claim, terminatedAtMs);
  const lacksPrice = timeline.instanceId !== undefined && timeline.hourlyPrice === undefined;
  const price = lacksPrice && (await within(LONGEST_PRICE_WAIT_MS, currentPrice(services, claim, timeline)));
  services.archive.add({ ...timeline, ...price });
  const write = services.archive
    .flush(services.kube)
    .catch((error: unknown) => context.warn('HistoryNotArchived', `Cannot archive its history: ${messageOf(error)}`));
  // Behind a write that hangs, each release of a large deletion would hold a slot that launches need.
  if (services.archive.writingForMs < LONGEST_WRITE_WAIT_MS) await within(LONGEST_WRITE_WAIT_MS, write);
}

import type { ObjectRef } from '../core/api/metadata.js';
import type { Gone } from '../core/step.js';
import { GoneError } from './kube/client.js';

/** Turns the end of a workflow's own object into an answer. The end of any other is a fault, and is tried again. */
export async function unlessGone<Answer>({ uid }: ObjectRef, act: () => Promise<Answer>): Promise<Answer | Gone> {
  try {
    return await act();
  } catch (error) {
    if (error instanceof GoneError && error.uid === uid) return { kind: 'gone' };
    throw error;
  }
}

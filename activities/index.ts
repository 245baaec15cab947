import { activityInfo } from '@temporalio/activity';
import type { ObjectRef } from '../core/api/metadata.js';
import type { AbortReason, DisruptionCommand, GrantRequest } from '../core/disruption/command.js';
import type { Refusal } from '../core/ec2/refusal.js';
import type { Assignment, FleetSearch, FleetStart } from '../core/nodeclaim/fleet.js';
import type { ForceSignal, Step, Timeline } from '../core/step.js';
import { forceCascade } from './deletion/cascade.js';
import { endNodeClassClaims, releaseNodeClass, removeNodeClassResources } from './deletion/node-class.js';
import { endNodePoolClaims, releaseNodePool } from './deletion/node-pool.js';
import {
  finishUninstall,
  uninstallCrds,
  uninstallLeftovers,
  uninstallNodeClasses,
  uninstallNodes,
} from './deletion/uninstall.js';
import { grantLeave, reviewBudgets } from './disruption/budget.js';
import { deleteCandidates, lookAgain, taintCandidates } from './disruption/candidates.js';
import { disruptionStep } from './disruption/context.js';
import { awaitReplacements, launchReplacements } from './disruption/replacements.js';
import { awaitSuccessors } from './disruption/surge.js';
import { finishDisruption, undoDisruption } from './disruption/undo.js';
import { findFleetInstances } from './fleet/find.js';
import type { Members } from './fleet/members.js';
import { prepareFleet, type PreparedFleet } from './fleet/prepare.js';
import { recordFleet } from './fleet/record.js';
import { sendFleet } from './fleet/send.js';
import { KINDS } from './kube/kinds.js';
import { claimStep, type ClaimContext } from './nodeclaim/context.js';
import { forceNodeClaim } from './nodeclaim/deadline.js';
import { detachVolumes, drainNode } from './nodeclaim/drain.js';
import { initializeNode, registerNode } from './nodeclaim/join.js';
import { prepareLaunch, sendLaunch } from './nodeclaim/launch.js';
import { serve } from './nodeclaim/serve.js';
import { releaseNodeClaim, terminateInstance, withLostEnding } from './nodeclaim/terminate.js';
import { settleRequestClaims } from './provisioning-request/settle-claims.js';
import { awaitEndOfBooking, awaitRequestedRoom, beginRequestAttempt } from './provisioning-request/steps.js';
import type { Services } from './services.js';
import { awaitSleep, keepAsleep } from './sleep.js';
import { unlessGone } from './unless-gone.js';

/** The names are stored in histories: one may be added, but never changed or removed. */
const bind = (services: Services) => {
  const step = (act: (services: Services, ref: ObjectRef) => Promise<Step>) => (ref: ObjectRef) =>
    unlessGone(ref, () => act(services, ref));
  const endingStep =
    <Result>(act: (context: ClaimContext) => Promise<Step<Result>>) =>
    async (ref: ObjectRef, known?: Timeline) =>
      withLostEnding(services, await claimStep(services, act)(ref), known);
  return {
    prepareLaunch: claimStep(services, prepareLaunch),
    sendLaunch: claimStep(services, sendLaunch),
    registerNode: claimStep(services, registerNode),
    initializeNode: claimStep(services, initializeNode),
    serve: claimStep(services, serve),
    drainNode: endingStep(drainNode),
    detachVolumes: endingStep(detachVolumes),
    terminateInstance: endingStep(terminateInstance),
    releaseNodeClaim: claimStep(services, releaseNodeClaim),
    forceNodeClaim: (ref: ObjectRef, signal: ForceSignal) => forceNodeClaim(services, ref, signal),

    prepareFleet: (start: FleetStart) => prepareFleet(services, start),
    // Never a local activity, whose tries are not counted across a crash.
    sendFleet: (prepared: PreparedFleet) => sendFleet(services, prepared, activityInfo().attempt > 1),
    findFleetInstances: (search: Members & FleetSearch) => findFleetInstances(services, search),
    recordFleet: (fleet: string, assignment: Assignment, refusals?: Refusal[]) =>
      recordFleet(services, fleet, assignment, refusals),

    endNodePoolClaims: step(endNodePoolClaims),
    releaseNodePool: step(releaseNodePool),
    forceNodePool: (ref: ObjectRef, signal: ForceSignal) => forceCascade(services, KINDS.nodePool, ref, signal),

    endNodeClassClaims: step(endNodeClassClaims),
    removeNodeClassResources: step(removeNodeClassResources),
    releaseNodeClass: step(releaseNodeClass),
    forceNodeClass: (ref: ObjectRef, signal: ForceSignal) => forceCascade(services, KINDS.nodeClass, ref, signal),

    settleRequestClaims: (ref: ObjectRef) => settleRequestClaims(services, ref),
    beginRequestAttempt: (ref: ObjectRef) => beginRequestAttempt(services, ref),
    awaitRequestedRoom: (ref: ObjectRef) => awaitRequestedRoom(services, ref),
    awaitEndOfBooking: (ref: ObjectRef) => awaitEndOfBooking(services, ref),

    awaitSleep: (ref: ObjectRef) => awaitSleep(services, ref),
    keepAsleep: (ref: ObjectRef) => keepAsleep(services, ref),

    reviewBudgets: step(reviewBudgets),
    grantLeave: (pool: ObjectRef, request: GrantRequest) => grantLeave(services, pool, request),

    taintCandidates: disruptionStep(services, taintCandidates),
    lookAgain: disruptionStep(services, lookAgain),
    launchReplacements: disruptionStep(services, launchReplacements),
    awaitReplacements: disruptionStep(services, awaitReplacements),
    awaitSuccessors: disruptionStep(services, awaitSuccessors),
    deleteCandidates: (command: DisruptionCommand) => deleteCandidates(services, command),
    finishDisruption: (command: DisruptionCommand) => finishDisruption(services, command),
    undoDisruption: (command: DisruptionCommand, abortReason: AbortReason, mayWait = false) =>
      undoDisruption(services, command, abortReason, mayWait),

    uninstallNodes: step(uninstallNodes),
    uninstallNodeClasses: step(uninstallNodeClasses),
    uninstallLeftovers: step(uninstallLeftovers),
    uninstallCrds: step(uninstallCrds),
    finishUninstall: step(finishUninstall),
    forceUninstall: (ref: ObjectRef, signal: ForceSignal) =>
      forceCascade(services, KINDS.configMap, ref, signal, services.settings.joinerNamespace),
  };
};

/** Every activity, by the name under which workflows call it. */
export type Activities = ReturnType<typeof bind>;

export function createActivities(services: Services): Activities {
  return bind(services);
}

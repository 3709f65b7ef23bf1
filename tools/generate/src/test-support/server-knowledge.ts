// What only the server can know. docs/objects.md lists the same.
import { diff } from '@usher/patch';

/** Fields behind a feature gate that is off by default. The server drops them before it validates. */
const GATED = [
  /\/(containers|ephemeralContainers)\/\d+\/restartPolicy$/,
  /\/volumes\/\d+\/image$/,
  /\/(restartPolicyRules|hostnameOverride|fileKeyRef|stopSignal|dataSourceRef\/namespace|tolerance)$/,
  /\/rollingUpdate\/maxUnavailable$/,
  /\/(extendedResourceName|nodeAllocatableUpdatePeriodSeconds)$/,
  /\/devices\/requests\/.*\/capacity$/,
  /^\/spec\/(perDeviceNodeSelection|sharedCounters)$/,
  /^\/spec\/devices\/.*\/(nodeName|nodeSelector|allNodes|consumesCounters|requestPolicy|allowMultipleAllocations|bind\w+)$/,
];

function standIns(text) {
  return text
    .replaceAll(/[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}/g, 'uid')
    .replaceAll(/(?<="(creationTimestamp|lastTransitionTime|lastPhaseTransitionTime)":")20[0-2][^"]+/g, 'now')
    .replaceAll(/10\.96\.\d+\.\d+/g, 'address')
    .replaceAll(/(?<="(nodePort|healthCheckNodePort)":)3\d{4}/g, '30000')
    .replaceAll(/(?<=kube-api-access-)\w{5}/g, 'xxxxx');
}

const comparable = (object) =>
  JSON.parse(
    standIns(JSON.stringify(object ?? null, (key, value) => (/^(managedFields|timeAdded)$/.test(key) ? undefined : value))),
  );

/** The steps from Usher's object to the server's, but for those that Usher cannot know. */
export function differencesOf(stage, ours, theirs) {
  const isGated = ({ op, path }) => stage === 'Validating' && op === 'remove' && GATED.some((each) => each.test(path));
  // A lifecycle goes with its `stopSignal`, if it holds nothing else.
  const heldSignal = ({ op, path }) => op === 'remove' && path.endsWith('/lifecycle') && /stopSignal/.test(JSON.stringify(ours));
  return diff(comparable(ours), comparable(theirs)).filter((step) => !isGated(step) && !heldSignal(step));
}

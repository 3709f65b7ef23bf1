import type { GroupVersionResource } from './types.ts';

const CONFIGURATION_RESOURCES = new Set([
  'validatingadmissionpolicies',
  'validatingadmissionpolicybindings',
  'mutatingadmissionpolicies',
  'mutatingadmissionpolicybindings',
  'validatingwebhookconfigurations',
  'mutatingwebhookconfigurations',
]);

/** Only static hooks see these six, so that a stored policy can never block its own repair. */
export function isAdmissionConfiguration({ group, resource }: GroupVersionResource): boolean {
  return group === 'admissionregistration.k8s.io' && CONFIGURATION_RESOURCES.has(resource);
}

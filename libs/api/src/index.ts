export { isAdmissionConfiguration } from './admission-resources.ts';
export {
  formatFieldSelector,
  isValidLabelRequirement,
  parseFieldSelector,
  parseLabelSelector,
} from './selector-text.ts';
export {
  compileSelector,
  formatSelector,
  requirementsOf,
  selectsEverything,
  type LabelMatcher,
  type Labels,
} from './selectors.ts';
export type * from './inventory.ts';
export type * from './types.ts';
export { noCluster, objectsView } from './views.ts';
export type { WebhookCall, WebhookFailure, WebhookName, WebhookReply, WebhookTarget } from './webhook-call.ts';
export { canonicalRegistry, DOCKER_HUB, namesRegistry, parseImageName, type ImageName } from './images.ts';
export type * from './outside.ts';

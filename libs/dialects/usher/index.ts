export { authorizationOf, authorizationPoliciesOf, type AuthorizationPolicy } from './authorization-policy.ts';

import type { DialectFlag } from '@usher/admission';
import type { FailurePolicy, PolicyDefaults } from '@usher/manifests';

export interface GatekeeperSettings {
  gatekeeperFailurePolicy?: FailurePolicy;
}

/** Gatekeeper's policies have no such field: it stands in its webhook's registration. */
export const failurePolicyFlag: DialectFlag = {
  setting: 'gatekeeperFailurePolicy',
  usage: '--gatekeeper-failure-policy <policy>',
  description: 'with Ignore, a request passes when a constraint or a mutator cannot be run, as in Gatekeeper',
  choices: ['Fail', 'Ignore'],
};

export const failurePolicyIn = (defaults: PolicyDefaults | undefined): FailurePolicy | undefined =>
  (defaults as GatekeeperSettings | undefined)?.gatekeeperFailurePolicy;

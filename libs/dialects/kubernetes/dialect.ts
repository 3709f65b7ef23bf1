import type { Dialect, HookDefinition } from '@usher/admission';
import { perObject } from '@usher/basics';
import { checkParameters } from './check-parameters.ts';
import { checkBindings } from './check.ts';
import { KUBERNETES_KINDS } from './kinds/all.ts';
import { describePolicy, withBindings } from './policies/describe.ts';
import { compilePolicyStages } from './policies/stages.ts';
import { takesParameters } from './repository-parameters.ts';
import { allWebhooks, describeWebhook } from './webhooks/describe.ts';
import type { WebhookOptions } from './webhooks/ports.ts';
import { compileWebhookStages } from './webhooks/stages.ts';

const namesAuthorizer = perObject((written: object) => /authorizer\b/.test(JSON.stringify(written)));

const noting = (hook: HookDefinition, written: object | undefined): HookDefinition =>
  written && namesAuthorizer(written) ? { ...hook, mayAuthorize: true } : hook;

/** Kubernetes' own admission policies and webhooks. */
export const kubernetes: Dialect<WebhookOptions> = {
  name: 'kubernetes',
  kinds: KUBERNETES_KINDS,
  misplaced: {
    AdmissionConfiguration: 'keep it outside this directory, and pass it as --admission-control-config-file',
    AuthorizationConfiguration: 'keep it outside this directory, and pass it as --authorization-config',
  },
  check: (resources, context) => [...checkBindings(resources, context), ...checkParameters(resources, context)],
  takes: takesParameters,
  hooks: (resources) => [
    ...[
      ...withBindings(resources, 'MutatingAdmissionPolicy'),
      ...withBindings(resources, 'ValidatingAdmissionPolicy'),
    ].map((each) => noting(describePolicy(each), each.policy.spec)),
    ...allWebhooks(resources).map((each) => noting(describeWebhook(each), each.written.matchConditions)),
  ],
  compile: async (resources, setup) => [
    ...(await compilePolicyStages(resources, setup)),
    ...(await compileWebhookStages(resources, setup)),
  ],
};

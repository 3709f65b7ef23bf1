// A whole policy format. CONTRIBUTING.md walks through it.
import { definedBy, runSteps, type Dialect, type Hook, type HookDefinition, type Review } from '@usher/admission';
import { inlineStruct, string, type Kind, type Resource } from '@usher/manifests';

interface BannedName extends Resource {
  spec: { resource: string; name: string };
}

const bannedName: Kind<BannedName> = {
  apiVersion: 'toy.example.com/v1',
  kind: 'BannedName',
  fields: { spec: inlineStruct({ resource: string, name: string }) },
  validate({ spec }, root) {
    if (!spec.resource) root.at('spec', 'resource').required();
  },
};

const hookOf = (policy: BannedName): HookDefinition => ({
  ...definedBy(policy),
  plugin: policy.kind,
  name: policy.metadata.name,
  phase: 'validate',
  failurePolicy: 'Fail',
  failsClosed: true,
  match: {
    resourceRules: [
      { operations: ['CREATE'], apiGroups: [''], apiVersions: ['v1'], resources: [policy.spec.resource] },
    ],
  },
});

function judge(review: Review, unit: Hook & { banned: string }): void {
  const match = unit.matchNow(review);
  if (match.type !== 'matched' || match.request.name !== unit.banned) return;
  const message = `the name ${unit.banned} is banned`;
  review.deny({ code: 403, message }, { hook: unit.description, cause: 'verdict', message });
}

export const toy: Dialect = {
  name: 'toy',
  kinds: [bannedName],
  hooks: (policies: BannedName[]) => policies.map(hookOf),
  async compile(policies: BannedName[], setup) {
    const units = policies.map((policy) => ({ ...setup.hook(hookOf(policy)), banned: policy.spec.name }));
    const run = (review: Review, candidates: typeof units) => runSteps(review, candidates, judge);
    return [{ name: 'BannedName', phase: 'validate', place: 'policies', units, run }];
  },
};

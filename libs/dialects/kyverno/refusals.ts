// What Usher does not run, and what to do instead.
import { imageRefusalOf, type Refusal } from './images/refusals.ts';
import { isImageKind } from './images/types.ts';
import type { MutatingSpec } from './types.ts';

const KEEP = 'keep Kyverno for it, and name its file in .usherignore';
const REWRITE = `rewrite it in CEL, as a ValidatingPolicy or a MutatingPolicy; or ${KEEP}`;
const GENERATES = `Usher creates no objects: ${KEEP}`;
const DELETES = `Usher deletes no objects: ${KEEP}`;
export const NO_GLOBAL_CONTEXT =
  'read the objects with resource.List, which answers from memory, or the URL with http.Get';

/** Of `policies.kyverno.io` and `kyverno.io`. Null is for what is no policy. */
export const OTHER_KINDS: Readonly<Record<string, string | null>> = {
  ClusterPolicy: REWRITE,
  Policy: REWRITE,
  PolicyException: 'write it as a PolicyException of policies.kyverno.io/v1, which names its policies by policyRefs',
  GeneratingPolicy: GENERATES,
  NamespacedGeneratingPolicy: GENERATES,
  DeletingPolicy: DELETES,
  NamespacedDeletingPolicy: DELETES,
  CleanupPolicy: DELETES,
  ClusterCleanupPolicy: DELETES,
  GlobalContextEntry: NO_GLOBAL_CONTEXT,
  UpdateRequest: null,
};

/** Why a policy of a kind that Usher runs cannot be run. The spec may be as it was written. */
export function refusalOf(kind: string, spec: Partial<MutatingSpec>): Refusal | undefined {
  const { evaluation, targetMatchConstraints: targets } = spec;
  const hasTargets = Boolean(targets?.resourceRules?.length || targets?.expression);
  if (hasTargets || evaluation?.mutateExisting?.enabled) {
    return {
      path: hasTargets ? ['spec', 'targetMatchConstraints'] : ['spec', 'evaluation', 'mutateExisting', 'enabled'],
      message: 'Usher does not mutate existing objects',
      hint: hasTargets ? KEEP : `set it to false to mutate requests alone; or ${KEEP}`,
    };
  }
  const ofImages = isImageKind(kind) ? imageRefusalOf(spec) : undefined;
  if (ofImages) return ofImages;
  const mode = evaluation?.mode || 'Kubernetes';
  if (mode === 'Kubernetes' || (mode === 'JSON' && kind === 'ValidatingPolicy')) return undefined;
  return {
    path: ['spec', 'evaluation', 'mode'],
    message: `Usher does not run a ${kind} in the mode ${mode}`,
    hint: KEEP,
  };
}

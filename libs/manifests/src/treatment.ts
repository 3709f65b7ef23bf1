// How Usher treats a policy of any format: by its annotations, or else by the defaults of the flags.
import type { ObjectMeta } from '@usher/api';
import type { Field } from './validation/field.ts';
import { didYouMean } from './validation/suggest.ts';

export const WORKLOADS_ANNOTATION = 'usher/workloads';
export const EXISTING_VIOLATIONS_ANNOTATION = 'usher/existing-violations';

/** Part of a version, so that a fleet has one meaning for each. */
export interface PolicyDefaults {
  workloads?: true;
  existingViolations?: 'allow';
  /** What the dialects' own flags have set. */
  [setting: string]: string | true | undefined;
}

const VALUES = new Map([
  [WORKLOADS_ANNOTATION, ['true', 'false']],
  [EXISTING_VIOLATIONS_ANNOTATION, ['allow', 'deny']],
]);

/** Only a warning, since kube-apiserver takes any annotation. */
export function checkTreatment({ annotations = {} }: ObjectMeta, field: Field): void {
  for (const [key, value] of Object.entries(annotations)) {
    const values = VALUES.get(key);
    const meant = key.startsWith('usher') ? didYouMean(key, [...VALUES.keys()]) : undefined;
    if (values?.includes(value) === false) {
      field.at(key).warn('this value means nothing to Usher', { hint: `write "${values.join('" or "')}"` });
    } else if (!values && meant) {
      field.at(key).warn('this annotation means nothing to Usher', { hint: meant, within: 'key' });
    }
  }
}

/** For a kind that stands beside a policy, such as its binding, where these annotations would be overlooked. */
export function warnOfTreatment({ annotations = {} }: ObjectMeta, field: Field): void {
  for (const key of Object.keys(annotations).filter((each) => VALUES.has(each)))
    field.at(key).warn('this annotation means nothing here', { hint: 'put it on the policy', within: 'key' });
}

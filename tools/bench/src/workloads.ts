import { documents, fixture, POD_RULE, podPolicy } from '@usher/testing';
import { loadAll, dump } from 'js-yaml';
import { range } from './numbers.ts';

export type Verdict = 'allowed' | 'denied';

export const TWELVE_RULES: string = fixture('pod-security.yaml');

export const REVIEWS: Record<Verdict, string> = {
  allowed: fixture('pod-allowed.json'),
  denied: fixture('pod-denied.json'),
};

/** The twelve rules with another memory limit, so that each edition has an expression to compile anew. */
export const editionOfRules = (edition: number): string =>
  TWELVE_RULES.replace("quantity('4Gi')", `quantity('${4096 + edition}Mi')`);

/** In the block style that people write, which takes longer to read than JSON. */
const asYaml = (text: string): string =>
  loadAll(text)
    .map((document) => `---\n${dump(document)}`)
    .join('');

/** Policies on Pods, no two with the same expression. Each forbids a registry that the two reviews do not use. */
export function matchingPolicies(length: number, edition = 0): string {
  const policy = (index: number): string =>
    podPolicy(
      `registry-${index}`,
      `object.spec.containers.all(c, !c.image.startsWith('blocked-${edition}-${index}.example.com/'))`,
    );
  return asYaml(range(length).map(policy).join(''));
}

/** The same, but each also reads a field of its own. */
export function ownFieldPolicies(length: number): string {
  const policy = (index: number): string =>
    podPolicy(
      `registry-${index}`,
      `object.spec.containers.all(c, !has(c.field${index}) && !c.image.startsWith('blocked-0-${index}.example.com/'))`,
    );
  return asYaml(range(length).map(policy).join(''));
}

/** Tests that the good Pod's containers pass, each of another form. */
const TESTS = [
  "c.name != ''",
  'has(c.image)',
  '!has(c.stdin)',
  'size(c.name) < 64',
  "!c.name.endsWith('-')",
  "!c.image.contains(' ')",
  '!c.?tty.orValue(false)',
  'c.name != c.image',
  'size(c.image) > 0',
  "c.image >= '0'",
  "c.name.indexOf('_') < 0",
];

/** The same, but each also has three of the tests, in an order of its own. */
export function unlikePolicies(length: number): string {
  const policy = (index: number): string => {
    // A step that shares no factor with 11³ reaches every choice once, and gives the first hundred a fair mix.
    const choice = (index * 487) % TESTS.length ** 3;
    const tests = range(3).map((place) => TESTS[Math.floor(choice / TESTS.length ** place) % TESTS.length]);
    const all = [`!c.image.startsWith('blocked-0-${index}.example.com/')`, ...tests].join(' && ');
    return podPolicy(`registry-${index}`, `object.spec.containers.all(c, ${all})`);
  };
  return asYaml(range(length).map(policy).join(''));
}

/** One policy, which forbids the registry of the last of `length` matching policies, and as many bindings. */
export function boundManyTimes(length: number): string {
  const expression = `object.spec.containers.all(c, !c.image.startsWith('blocked-0-${length - 1}.example.com/'))`;
  const [policy, binding] = loadAll(podPolicy('registry', expression)) as object[];
  const bindings = range(length).map((index) => ({ ...binding, metadata: { name: `team-${index}.static.k8s.io` } }));
  return asYaml(documents(policy, ...bindings));
}

/** Policies that would deny anything, each on a custom resource of its own. */
export function policiesForOtherResources(length: number): string {
  const policy = (index: number): string => {
    const rule = { ...POD_RULE, apiGroups: [`group-${index % 50}.example.com`], resources: [`things${index}`] };
    const matchConstraints = { resourceRules: [rule] };
    return podPolicy(`other-${index}`, `object.metadata.name == 'thing-${index}'`, 'refused', { matchConstraints });
  };
  return asYaml(range(length).map(policy).join(''));
}

/** The good review with other fields in its Pod's spec. */
export function reviewWithSpec(fields: object): string {
  const review = JSON.parse(REVIEWS.allowed);
  Object.assign(review.request.object.spec, fields);
  return JSON.stringify(review);
}

/** The good review, grown to about `factor` times its size by more containers, which the rules must all judge. */
export function largerReview(factor: number): string {
  const { containers } = JSON.parse(REVIEWS.allowed).request.object.spec;
  const length = Math.round(((factor - 1) * REVIEWS.allowed.length) / JSON.stringify(containers[0]).length);
  const more = range(length).map((index) => ({ ...containers[0], name: `more-${index}` }));
  return reviewWithSpec({ containers: [...containers, ...more] });
}

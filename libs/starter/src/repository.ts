import { podRuleText } from '@usher/dialects/kubernetes';
import { BASELINE } from './baseline.ts';
import { deploymentText, suiteText } from './examples.ts';
import { RESTRICTED } from './restricted.ts';
import type { Rule } from './rule.ts';

export const LEVELS = ['baseline', 'restricted'] as const;
export type Level = (typeof LEVELS)[number];

const PINNED_IMAGES: Rule = {
  name: 'pinned-images',
  why: 'An image with no version, or with "latest", can change between two starts of the same Pod.',
  fix: 'give the image a digest, or a tag other than latest',
  container: "!c.image.contains('@') && (!c.image.matches(':[^/]+$') || c.image.endsWith(':latest'))",
  breach: { container: { image: 'registry.example.com/web:latest' } },
};

/** The rules by their policies' names, which begin with their level. */
function rulesOf(level: Level | undefined): [name: string, rule: Rule][] {
  if (!level) return [[PINNED_IMAGES.name, PINNED_IMAGES]];
  const at = (prefix: Level, rules: readonly Rule[]): [string, Rule][] =>
    rules.map((rule) => [`${prefix}-${rule.name}`, rule]);
  return [...at('baseline', BASELINE), ...(level === 'restricted' ? at('restricted', RESTRICTED) : [])];
}

function readme(level: Level | undefined, rules: [string, Rule][]): string {
  const contents = level
    ? `The ${level} level of the Pod Security Standards of Kubernetes 1.34, with one policy for each control.`
    : 'One policy to start from.';
  return `# Admission policies

${contents} Run these in this folder:

\`\`\`sh
usher test .                                          # runs tests/
usher check --policies policies examples/good.yaml    # is allowed
usher check --policies policies examples/bad.yaml     # is denied, and says what to change
usher serve --policies policies                       # answers reviews, and follows your edits
\`\`\`

| Policy | Why |
|---|---|
${rules.map(([name, { why }]) => `| [${name}](policies/${name}.yaml) | ${why} |`).join('\n')}

## Next

1. Check your own manifests, as in \`helm template ./chart | usher check --policies policies -\`.
2. See what a cluster already holds that would be denied: \`usher check --policies policies --kubeconfig FILE\`.
3. Connect the cluster. \`usher registration --help\` says how to print its webhook configurations.

To add a policy, copy a file of \`policies/\` and its test, and change the names and \`offenders\`. In CI, run \`usher lint --policies policies\` and \`usher test --require-coverage .\`.

A policy holds in every namespace that the cluster sends to Usher. To leave one out, add this to the binding's \`spec\`:

\`\`\`yaml
matchResources:
  namespaceSelector:
    matchExpressions:
      - { key: kubernetes.io/metadata.name, operator: NotIn, values: [monitoring] }
\`\`\`
`;
}

/** The text of each file of a new repository, by its relative path. */
export function repositoryFiles(level?: Level): Map<string, string> {
  const rules = rulesOf(level);
  const bad = level ? { container: { securityContext: { privileged: true } } } : PINNED_IMAGES.breach;
  return new Map([
    ['README.md', readme(level, rules)],
    ['examples/good.yaml', deploymentText()],
    ['examples/bad.yaml', deploymentText(bad)],
    ...rules.flatMap(([name, rule]): [string, string][] => [
      [`policies/${name}.yaml`, podRuleText(name, rule)],
      [`tests/${name}.yaml`, suiteText(name, rule)],
    ]),
  ]);
}

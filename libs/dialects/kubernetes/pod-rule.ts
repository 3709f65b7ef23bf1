// A rule as the file that its user will read and edit. It is written as text, since a dump would lose the comments.

/** One policy on Pods. It lists who breaks it, and its message is that list with the fix. */
export interface PodRule {
  /** The comment at the head of the file. */
  why: string;
  fix: string;
  /** More CEL variables, by name. They can use `variables.containers`. */
  variables?: Record<string, string>;
  /** CEL that is true when the container `c` breaks the rule. */
  container?: string;
  /** CEL that is true when the Pod's own fields break it. */
  pod?: string;
  /** CEL for the names of any other offenders. */
  others?: string;
  /** Pods with `os.name: windows` pass, since they cannot set the field. */
  linuxOnly?: boolean;
}

const indented = (text: string, by: number): string => text.replace(/^/gm, ' '.repeat(by));

const named = (name: string, expression: string): string =>
  indented(`- name: ${name}\n  expression: |-\n${indented(expression, 4)}`, 4);

const CONTAINERS = `object.spec.containers +
object.spec.?initContainers.orValue([]) +
object.spec.?ephemeralContainers.orValue([])`;

const NEW_CONTAINER = `oldObject == null ||
['containers', 'initContainers', 'ephemeralContainers'].exists(list,
  object.spec[?list].orValue([]).map(c, c.?image.orValue('')) !=
  oldObject.spec[?list].orValue([]).map(c, c.?image.orValue('')))`;

function offendersOf({ pod, container, others }: PodRule): string {
  const lists = [
    pod && `(\n${indented(pod, 2)}\n  ? ['the Pod'] : []\n)`,
    container && `variables.containers.filter(c,\n${indented(container, 2)}\n).map(c, 'container ' + c.name)`,
    others,
  ];
  return lists.filter(Boolean).join(' +\n');
}

export function podRuleText(name: string, rule: PodRule): string {
  const variables = { ...(rule.container && { containers: CONTAINERS }), ...rule.variables };
  const conditions = [
    '    # An update that starts no new container passes, so that a Pod from before this policy can be cleaned up.',
    named('starts-a-container', NEW_CONTAINER),
    ...(rule.linuxOnly ? [named('not-windows', "object.spec.?os.?name.orValue('') != 'windows'")] : []),
  ];
  return `# ${rule.why}
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: ${name}
  annotations:
    # Deployments, Jobs and the like are judged by the Pod that they would create.
    usher/workloads: "true"
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [""]
        apiVersions: [v1]
        operations: [CREATE, UPDATE]
        resources: [pods, pods/ephemeralcontainers]
  matchConditions:
${conditions.join('\n')}
  variables:
${Object.entries({ ...variables, offenders: offendersOf(rule) })
  .map(([key, expression]) => named(key, expression))
  .join('\n')}
  validations:
    - expression: variables.offenders.size() == 0
      messageExpression: |-
        variables.offenders.join(', ') + ${JSON.stringify(`: ${rule.fix}`)}
      reason: Forbidden
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: ${name}
spec:
  policyName: ${name}
  # With [Warn, Audit], it reports and denies nothing.
  validationActions: [Deny]
`;
}

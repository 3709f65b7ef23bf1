import { ADMISSION_API_VERSION } from '@usher/dialects/kubernetes';
import type { Json, JsonObject } from '@usher/json';
import { STATIC_SUFFIX, type Document, type Problem } from '@usher/manifests';
import { asWarning, describeObject, mappingOf, renamed, withoutServerFields, type Conversion } from './objects.ts';

export const MUTATING_POLICY_VERSIONS = ['v1', 'v1beta1', 'v1alpha1'] as const;

export interface ExportOptions {
  /** The version in which the cluster serves mutating policies. Without it they are v1, with a warning. */
  mutatingPolicyVersion?: (typeof MUTATING_POLICY_VERSIONS)[number];
}

const GROUP = 'admissionregistration.k8s.io';

const listOf = (value: Json | undefined): JsonObject[] => (Array.isArray(value) ? value.map(mappingOf) : []);

function guardsAdmissionObjects({ spec, webhooks }: JsonObject): boolean {
  const rules = [
    ...listOf(mappingOf(mappingOf(spec).matchConstraints).resourceRules),
    ...listOf(webhooks).flatMap((webhook) => listOf(webhook.rules)),
  ];
  return rules.some(({ apiGroups }) => Array.isArray(apiGroups) && apiGroups.includes(GROUP));
}

function exportObject(document: Document, options: ExportOptions, problems: Problem[]): JsonObject[] {
  const written = withoutServerFields(mappingOf(document.value));
  if (written.kind === 'AuthorizationPolicy') {
    problems.push(
      document.problemAt(['kind'], `${describeObject(written)} was not exported: a cluster has no such kind`),
    );
    return [];
  }
  if (written.apiVersion !== ADMISSION_API_VERSION) return [written];

  if (guardsAdmissionObjects(written)) {
    const message = `${describeObject(written)} has rules for ${GROUP}, most of whose requests only static hooks see`;
    problems.push(
      asWarning(document.problemAt(['metadata', 'name'], message, 'guard them with an AuthorizationPolicy')),
    );
  }
  const object = renamed(written, (name) => name.slice(0, -STATIC_SUFFIX.length));
  const isMutatingPolicy = String(object.kind).startsWith('MutatingAdmissionPolicy');
  return [isMutatingPolicy ? { ...object, apiVersion: `${GROUP}/${options.mutatingPolicyVersion ?? 'v1'}` } : object];
}

/** Turns valid static manifests into objects for a cluster's API. */
export function exportObjects(documents: readonly Document[], options: ExportOptions = {}): Conversion {
  const problems: Problem[] = [];
  const objects = documents.flatMap((document) => exportObject(document, options, problems));
  const mutating = documents.find(({ value }) => mappingOf(value).kind === 'MutatingAdmissionPolicy');
  if (mutating && !options.mutatingPolicyVersion) {
    const hint = 'for an older cluster, add --mutating-policy-version v1beta1';
    problems.push(
      asWarning(mutating.problemAt(['apiVersion'], 'clusters serve mutating policies as v1 only from 1.36', hint)),
    );
  }
  // Policies come first, so that no binding is ever stored without its policy.
  const isBinding = ({ kind }: JsonObject): number => Number(String(kind).endsWith('Binding'));
  return { objects: objects.sort((left, right) => isBinding(left) - isBinding(right)), problems };
}

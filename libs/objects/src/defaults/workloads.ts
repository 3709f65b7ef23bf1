import type { JsonObject } from '@usher/json';
import { child, fill, select } from '../draft.ts';

const defaultRollingUpdate = (defaults: JsonObject) => (strategy: JsonObject, written: JsonObject) => {
  if (strategy.type === 'RollingUpdate') return void fill(strategy, { rollingUpdate: defaults });
  // Under another type its fields have no defaults, and are written back as zeros.
  for (const given of select(written, 'rollingUpdate')) {
    for (const key of Object.keys(defaults)) if (given[key] == null) child(strategy, 'rollingUpdate')[key] = 0;
  }
};

function inheritLabels(workload: JsonObject): void {
  const [labels] = select(workload, 'spec.template.metadata.labels');
  if (labels) fill(child(workload, 'metadata'), { labels });
}

function defaultStatefulSetSpec(spec: JsonObject): void {
  for (const claim of select(spec, 'volumeClaimTemplates')) {
    Object.assign(claim, { apiVersion: 'v1', kind: 'PersistentVolumeClaim' });
  }
}

/** Unlike the other kinds, a StatefulSet that names its strategy gets no `rollingUpdate`. */
function defaultStatefulSetStrategy(strategy: JsonObject, written: JsonObject): void {
  if (!written.type) fill(strategy, { rollingUpdate: {} });
  if (strategy.type !== 'RollingUpdate') return;
  for (const rollingUpdate of select(strategy, 'rollingUpdate')) fill(rollingUpdate, { partition: 0 });
}

function defaultReplicationController(controller: JsonObject): void {
  const spec = child(controller, 'spec');
  for (const selector of select(spec, 'template.metadata.labels')) fill(spec, { selector });
  inheritLabels(controller);
}

function defaultJob(job: JsonObject): void {
  const spec = child(job, 'spec');
  if (spec.parallelism === undefined) spec.completions ??= 1;
  fill(spec, {
    parallelism: 1,
    backoffLimit: spec.backoffLimitPerIndex === undefined ? 6 : 2 ** 31 - 1,
    manualSelector: false,
    completionMode: 'NonIndexed',
    suspend: false,
    podReplacementPolicy: spec.podFailurePolicy ? 'Failed' : 'TerminatingOrFailed',
  });
  inheritLabels(job);
}

export const TEMPLATE_GENERATION = 'deprecated.daemonset.template.generation';

export const WORKLOAD_DEFAULTS = {
  'apps.DeploymentStrategy': defaultRollingUpdate({ maxUnavailable: '25%', maxSurge: '25%' }),
  'apps.DaemonSetUpdateStrategy': defaultRollingUpdate({ maxUnavailable: 1, maxSurge: 0 }),
  'apps.DaemonSet': (set: JsonObject) => fill(child(child(set, 'metadata'), 'annotations'), { [TEMPLATE_GENERATION]: '0' }),
  'apps.StatefulSetSpec': defaultStatefulSetSpec,
  'apps.StatefulSetUpdateStrategy': defaultStatefulSetStrategy,
  'core.ReplicationController': defaultReplicationController,
  'batch.Job': defaultJob,
};

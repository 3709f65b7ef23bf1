// A HorizontalPodAutoscaler of v1 has one target, for CPU. The server keeps the rest of v2 in annotations, as JSON.
import { isJsonObject, stringifyJson, type Json, type JsonObject } from '@usher/json';
import { child, select } from '../draft.ts';
import { behaviorToV1, behaviorToV2, inGoOrder, metricToV1, metricToV2 } from './autoscaler-annotations.ts';

const PREFIX = 'autoscaling.alpha.kubernetes.io/';
const IN_SPEC = ['metrics', 'behavior'];
export const IN_STATUS = ['current-metrics', 'conditions'];
const DEFAULT_CPU_UTILIZATION = 80;

/** Removes the annotations that carry v2's fields, and gives what they hold. */
export function takeCarried(autoscaler: JsonObject, names = [...IN_SPEC, ...IN_STATUS]): JsonObject {
  const carried: JsonObject = {};
  for (const annotations of select(autoscaler, 'metadata.annotations')) {
    for (const name of names.filter((each) => PREFIX + each in annotations)) {
      try {
        carried[name] = JSON.parse(String(annotations[PREFIX + name])) as Json;
      } catch {
        // The server ignores it too.
      }
      delete annotations[PREFIX + name];
    }
    if (!Object.keys(annotations).length) delete child(autoscaler, 'metadata').annotations;
  }
  return carried;
}

const cpuMetric = (amounts: JsonObject): JsonObject => ({ type: 'Resource', resource: { name: 'cpu', ...amounts } });

function cpuUtilization(metric: JsonObject, side: 'target' | 'current'): Json | undefined {
  const [resource = {}] = select(metric, 'resource');
  return metric.type === 'Resource' && resource.name === 'cpu' ? select(resource, side)[0]?.averageUtilization : undefined;
}

/** Changes a draft. */
export function autoscalerToV2(draft: JsonObject): void {
  const carried = takeCarried(draft);
  const [spec, status] = [child(draft, 'spec'), child(draft, 'status')];
  const metrics = select(carried, 'metrics').map((metric) => metricToV2(metric, 'target'));
  const averageUtilization = spec.targetCPUUtilizationPercentage ?? (metrics.length ? null : DEFAULT_CPU_UTILIZATION);
  if (averageUtilization !== null) metrics.push(cpuMetric({ target: { type: 'Utilization', averageUtilization } }));
  spec.metrics = metrics;
  const behavior = behaviorToV2(carried.behavior ?? null);
  if (isJsonObject(behavior) && Object.keys(behavior).length) spec.behavior = behavior;

  const current = status.currentCPUUtilizationPercentage;
  status.currentMetrics = current === undefined ? null : [cpuMetric({ current: { averageUtilization: current } })];
  if (carried['current-metrics']) {
    status.currentMetrics = select(carried, 'current-metrics').map((metric) => metricToV2(metric, 'current'));
  }
  if (carried.conditions) status.conditions = select(carried, 'conditions');
  if (status.currentReplicas === 0) delete status.currentReplicas;
  delete spec.targetCPUUtilizationPercentage;
  delete status.currentCPUUtilizationPercentage;
}

const goJson = (value: Json): string =>
  stringifyJson(value).replace(/[<>&\u2028\u2029]/g, (each) => `\\u${each.charCodeAt(0).toString(16).padStart(4, '0')}`);

/** Changes a draft. */
export function autoscalerToV1(draft: JsonObject): void {
  takeCarried(draft);
  const [spec, status] = [child(draft, 'spec'), child(draft, 'status')];
  const [metrics, current] = [select(spec, 'metrics'), select(status, 'currentMetrics')];
  const carry = (name: string, value: JsonObject | Json[]): void => {
    if (Object.keys(value).length) child(child(draft, 'metadata'), 'annotations')[PREFIX + name] = goJson(value);
  };
  const others = metrics.filter((metric) => cpuUtilization(metric, 'target') === undefined);
  carry('metrics', others.map((metric) => metricToV1(metric, 'target')));
  carry('current-metrics', current.map((metric) => metricToV1(metric, 'current')));
  carry('conditions', select(status, 'conditions').map(inGoOrder));
  for (const behavior of select(spec, 'behavior')) carry('behavior', behaviorToV1(behavior));

  const target = metrics.map((metric) => cpuUtilization(metric, 'target')).find((each) => each !== undefined);
  const reached = current.map((metric) => cpuUtilization(metric, 'current')).findLast((each) => each !== undefined);
  if (target !== undefined) spec.targetCPUUtilizationPercentage = target;
  if (reached !== undefined) status.currentCPUUtilizationPercentage = reached;
  status.currentReplicas ??= 0;
  for (const key of ['metrics', 'behavior']) delete spec[key];
  for (const key of ['currentMetrics', 'conditions']) delete status[key];
}

// The forms in which a HorizontalPodAutoscaler of v1 carries v2's metrics and behaviour.
import { isJsonObject, type Json, type JsonObject } from '@usher/json';
import { child, select } from '../draft.ts';

/** A field of v1 with its path in v2, and what v1 has when v2 has nothing. In the order in which v1 is written. */
type Renaming = [v1: string, v2: string, zero?: Json][];

function renamings(side: 'target' | 'current'): Record<string, Renaming> {
  const zeroInStatus = side === 'current' ? '0' : undefined;
  const resource: Renaming = [
    ['name', 'name'],
    [`${side}AverageUtilization`, `${side}.averageUtilization`],
    [`${side}AverageValue`, `${side}.averageValue`, zeroInStatus],
  ];
  return {
    object: [
      ['target', 'describedObject'],
      ['metricName', 'metric.name'],
      [`${side}Value`, `${side}.value`, '0'],
      ['selector', 'metric.selector'],
      ['averageValue', `${side}.averageValue`],
    ],
    pods: [
      ['metricName', 'metric.name'],
      [`${side}AverageValue`, `${side}.averageValue`, '0'],
      ['selector', 'metric.selector'],
    ],
    resource,
    containerResource: [...resource, ['container', 'container']],
    external: [
      ['metricName', 'metric.name'],
      ['metricSelector', 'metric.selector'],
      [`${side}Value`, `${side}.value`, zeroInStatus],
      [`${side}AverageValue`, `${side}.averageValue`],
    ],
  };
}

/** The order of Go's fields, in the structs that both versions share. */
const SHARED_ORDER = `kind name apiVersion matchLabels matchExpressions key operator values
  type status lastTransitionTime reason message`.split(/\s+/);

export function inGoOrder(value: Json): Json {
  if (Array.isArray(value)) return value.map(inGoOrder);
  if (!isJsonObject(value)) return value;
  const entryOf = (key: string): [string, Json] => {
    const item = value[key]!;
    const labels = key === 'matchLabels' && Object.entries(item ?? {}).sort(([a], [b]) => (a < b ? -1 : 1));
    return [key, labels ? Object.fromEntries(labels) : inGoOrder(item)];
  };
  return Object.fromEntries(SHARED_ORDER.filter((key) => key in value).map(entryOf));
}

export function metricToV1(metric: JsonObject, side: 'target' | 'current'): JsonObject {
  const converted: JsonObject = { type: metric.type ?? '' };
  for (const [source, renaming] of Object.entries(renamings(side))) {
    for (const from of select(metric, source)) {
      const to = child(converted, source);
      for (const [key, path, zero] of renaming) {
        const value = path.split('.').reduce<Json | undefined>((outer, step) => (outer as JsonObject)?.[step], from);
        if ((value ?? zero) !== undefined) to[key] = inGoOrder(value ?? zero!);
      }
    }
  }
  return converted;
}

function targetType(source: string, { value, averageValue, averageUtilization }: JsonObject): string {
  if (source === 'object') return averageValue === undefined ? 'Value' : 'AverageValue';
  return value !== undefined ? 'Value' : averageUtilization !== undefined ? 'Utilization' : 'AverageValue';
}

export function metricToV2(metric: JsonObject, side: 'target' | 'current'): JsonObject {
  const converted: JsonObject = { type: metric.type ?? '' };
  for (const [source, renaming] of Object.entries(renamings(side))) {
    for (const from of select(metric, source)) {
      const to = child(converted, source);
      for (const [key, path, zero] of renaming) {
        const [first = '', second] = path.split('.');
        const value = from[key] ?? zero;
        if (value !== undefined) (second ? child(to, first) : to)[second ?? first] = value;
      }
      const amounts = child(to, side);
      if (side === 'target') amounts.type = targetType(source, amounts);
      // v1 must give an average value, so a zero beside a utilization stands for none.
      else if (amounts.averageValue === '0' && 'averageUtilization' in amounts) delete amounts.averageValue;
    }
  }
  return converted;
}

/** The behaviour is written from a struct without JSON names, so its keys have capitals and none is left out. */
export function behaviorToV1(behavior: JsonObject): JsonObject {
  const rulesOf = (key: string): Json =>
    select(behavior, key).map((rules) => ({
      StabilizationWindowSeconds: rules.stabilizationWindowSeconds ?? null,
      SelectPolicy: rules.selectPolicy ?? null,
      Policies: rules.policies
        ? select(rules, 'policies').map(({ type = '', value = 0, periodSeconds = 0 }) => ({
            Type: type,
            Value: value,
            PeriodSeconds: periodSeconds,
          }))
        : null,
      Tolerance: rules.tolerance ?? null,
    }))[0] ?? null;
  return { ScaleUp: rulesOf('scaleUp'), ScaleDown: rulesOf('scaleDown') };
}

export function behaviorToV2(value: Json): Json {
  if (Array.isArray(value)) return value.map(behaviorToV2);
  if (!isJsonObject(value)) return value;
  const entries = Object.entries(value).filter(([, item]) => item !== null);
  return Object.fromEntries(entries.map(([key, item]) => [key.charAt(0).toLowerCase() + key.slice(1), behaviorToV2(item)]));
}


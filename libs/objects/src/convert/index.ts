import type { JsonObject } from '@usher/json';
import { decodeStruct } from '../decode.ts';
import { child, draftOf, select } from '../draft.ts';
import { builtInType } from '../schema/built-in.ts';
import { autoscalerToV1, autoscalerToV2 } from './autoscaler.ts';

type Change = (draft: JsonObject) => void;

/** An Event's fields in the core group, and in events.k8s.io. */
const EVENT_FIELDS = Object.entries({
  involvedObject: 'regarding',
  message: 'note',
  source: 'deprecatedSource',
  firstTimestamp: 'deprecatedFirstTimestamp',
  lastTimestamp: 'deprecatedLastTimestamp',
  count: 'deprecatedCount',
  reportingComponent: 'reportingController',
});

function move(from: JsonObject, key: string, to: JsonObject, newKey = key): void {
  if (from[key] !== undefined) to[newKey] = from[key];
  delete from[key];
}

/** A key below which one version has all fields but `outer`, and which the other lacks. */
function nesting(path: string, key: string, ...outer: string[]): [nest: Change, flatten: Change] {
  const nest = (item: JsonObject): void => {
    for (const name of Object.keys(item)) if (!outer.includes(name)) move(item, name, child(item, key));
  };
  const flatten = (item: JsonObject): void => {
    Object.assign(item, ...select(item, key));
    delete item[key];
  };
  return [(draft) => select(draft, path).forEach(nest), (draft) => select(draft, path).forEach(flatten)];
}

const [nestBasic, flattenBasic] = nesting('spec.devices', 'basic', 'name');
const exactly = (path: string): [Change, Change] => nesting(path, 'exactly', 'name', 'firstAvailable');

/** The versions that differ from the rest of their kind by more than their name, with the ways out and in. */
const ODD_VERSIONS: Readonly<Record<string, [from: Change, to: Change]>> = {
  'autoscaling/v1 HorizontalPodAutoscaler': [autoscalerToV2, autoscalerToV1],
  'v1 Event': [
    (draft) => EVENT_FIELDS.forEach(([core, named]) => move(draft, core, draft, named)),
    (draft) => EVENT_FIELDS.forEach(([core, named]) => move(draft, named, draft, core)),
  ],
  'resource.k8s.io/v1beta1 ResourceClaim': exactly('spec.devices.requests'),
  'resource.k8s.io/v1beta1 ResourceClaimTemplate': exactly('spec.spec.devices.requests'),
  'resource.k8s.io/v1beta1 ResourceSlice': [flattenBasic, nestBasic],
};

/**
 * The object in another version of its resource. Any kind that is not built in changes only its `apiVersion`, as
 * under a CustomResourceDefinition's strategy `None`.
 */
export function convertObject(object: JsonObject, apiVersion: string): JsonObject {
  const [from, kind] = [String(object.apiVersion), String(object.kind)];
  const struct = builtInType(apiVersion, kind);
  if (!struct || from === apiVersion) return { ...object, apiVersion };
  const draft = { ...draftOf(object), apiVersion };
  ODD_VERSIONS[`${from} ${kind}`]?.[0](draft);
  ODD_VERSIONS[`${apiVersion} ${kind}`]?.[1](draft);
  // The versions leave out different empty values. An autoscaler would get defaults that conversion does not apply.
  return kind === 'HorizontalPodAutoscaler' ? draft : decodeStruct(draft, struct, { path: [], onFault: undefined });
}

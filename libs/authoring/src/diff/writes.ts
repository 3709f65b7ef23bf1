// A write that reaches both /mutate and /validate is recorded twice, under two uids.
import { createHash } from 'node:crypto';
import type { AdmissionRequest } from '@usher/api';
import { addToGroup } from '@usher/basics';
import { select } from '@usher/objects';

/** The two calls of a write are moments apart. This many others may be recorded between them. */
const WINDOW = 2000;

/** What has been counted for one write. */
export type Write = Set<string>;

/** What mutation leaves alone. A generated name is given between the two calls. */
function keyOf(request: AdmissionRequest): string {
  const { operation, subResource, namespace, name, userInfo, dryRun, object, oldObject } = request;
  const { group, resource } = request.requestResource ?? request.resource;
  const generateName = operation === 'CREATE' && select(object ?? {}, 'metadata')[0]?.generateName;
  const { uid, resourceVersion } = select(oldObject ?? {}, 'metadata')[0] ?? {};
  const parts = [operation, group, resource, subResource, namespace, generateName || name, userInfo?.username, dryRun];
  return createHash('sha1')
    .update([...parts, uid, resourceVersion].join('\0'))
    .digest('base64');
}

/** Older recordings do not name the route. The server gives an object its uid between the two calls. */
function likelyRoutes({ operation, object, oldObject }: AdmissionRequest): string[] {
  if (operation === 'CREATE') return [select(object ?? {}, 'metadata')[0]?.uid ? 'validate' : 'mutate'];
  return select(oldObject ?? {}, 'metadata')[0]?.resourceVersion ? ['mutate', 'validate'] : [];
}

/** Gives the same Write for a review at /validate as for its partner at /mutate, and a new one for any other. */
export function pairingWrites(): (request: AdmissionRequest, route: unknown) => Write {
  let [recent, older] = [new Map<string, Write[]>(), new Map<string, Write[]>()];
  let added = 0;
  return (request, route) => {
    const routes = route === undefined ? likelyRoutes(request) : [route];
    const key = keyOf(request);
    const partner = routes.includes('validate') && (older.get(key)?.shift() ?? recent.get(key)?.shift());
    if (partner) return partner;
    const write: Write = new Set();
    if (!routes.includes('mutate')) return write;
    if (++added % WINDOW === 0) [recent, older] = [new Map(), recent];
    addToGroup(recent, key, write);
    return write;
  };
}

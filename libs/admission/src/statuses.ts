import { Suspension } from '@usher/cel';
import { isJsonObject } from '@usher/json';
import type { AdmissionRequest, Status } from '@usher/api';
import { messageOf } from '@usher/basics';
import { LookupFailed, NamespaceNotFound } from './lookups.ts';

/** The name in the object when there is one: a mutation may have set it, and `generateName` leaves the request's out. */
export function nameOf({ name, object }: AdmissionRequest): string {
  const metadata = object?.metadata;
  return isJsonObject(metadata) && typeof metadata.name === 'string' && metadata.name ? metadata.name : (name ?? '');
}

/** With the details that let kubectl name the object. */
export function refusal(request: AdmissionRequest, code: number, reason: string, message: string): Status {
  const { group, resource } = request.requestResource ?? request.resource;
  const name = nameOf(request);
  const details: NonNullable<Status['details']> = {};
  if (name) details.name = name;
  if (group) details.group = group;
  details.kind = resource;
  return { code, reason, message, details };
}

/** Upstream's `NewForbidden`. */
export function forbidden(request: AdmissionRequest, cause: string): Status {
  const { group, resource } = request.requestResource ?? request.resource;
  const subject = (group ? `${resource}.${group}` : resource) + (request.name ? ` "${request.name}"` : '');
  return refusal(request, 403, 'Forbidden', `${subject} is forbidden: ${cause}`);
}

export function namespaceNotFound(name: string | undefined, { message }: NamespaceNotFound): Status {
  return { code: 404, reason: 'NotFound', message, details: { name, kind: 'namespaces' } };
}

export function internalError(cause: string): Status {
  return { code: 500, reason: 'InternalError', message: `Internal error occurred: ${cause}` };
}

/** Words an exception as the error of the hook that met it. A Suspension is no error, and goes on its way. */
export function describeFault(thrown: unknown): string {
  if (thrown instanceof Suspension) throw thrown;
  const isExpected = thrown instanceof LookupFailed || thrown instanceof NamespaceNotFound;
  return isExpected ? thrown.message : `internal error: ${messageOf(thrown)}`;
}

export function isForSecret({ resource }: AdmissionRequest): boolean {
  return resource.group === '' && resource.resource === 'secrets';
}

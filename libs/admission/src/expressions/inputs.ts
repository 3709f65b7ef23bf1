import type { Program } from '@usher/cel';
import type { JsonObject } from '@usher/json';
import type { AdmissionRequest, KubeObject } from '@usher/api';

/** CEL's `request`. Upstream builds it apart from any review: it has no uid and no objects, and no empty strings. */
export function requestValue(request: AdmissionRequest): JsonObject {
  const { kind, resource, subResource, name, namespace } = request;
  const { username, uid, groups, extra } = request.userInfo ?? {};
  return {
    uid: '',
    kind: { ...kind },
    resource: { ...resource },
    requestKind: { ...(request.requestKind ?? kind) },
    requestResource: { ...(request.requestResource ?? resource) },
    operation: request.operation,
    userInfo: {
      ...(username && { username }),
      ...(uid && { uid }),
      ...(groups?.length && { groups }),
      ...(extra && Object.keys(extra).length > 0 && { extra }),
    },
    object: null,
    oldObject: null,
    dryRun: request.dryRun ?? false,
    options: request.options ?? null,
    ...(subResource && { subResource, requestSubResource: subResource }),
    ...(name && { name }),
    ...(namespace && { namespace }),
  };
}

/** One that uses `request` whole may read any of it. */
export function readsUserInfo(program: Program | undefined): boolean {
  return program !== undefined && (program.fieldsRead('request')?.has('userInfo') ?? true);
}

/** CEL's `namespaceObject`. Validations and their messages see less of the metadata than other expressions. */
export function namespaceValue({ metadata, spec, status }: KubeObject, trimmed: boolean): JsonObject {
  const all = metadata as unknown as JsonObject;
  const { managedFields: _fields, ownerReferences: _owners, selfLink: _link, ...kept } = all;
  return { metadata: trimmed ? kept : all, spec: spec ?? {}, status: status ?? {} };
}

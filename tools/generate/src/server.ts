// A kube-apiserver with every API on. Its audit log shows each object as decoded, before admission and validation.
import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import type { JsonObject } from '@usher/json';
import { apiVersionOf, type BuiltInResource } from '@usher/objects';
import { scratch, startApiServer, until, type ApiServer } from '@usher/testing';

export type Resource = Omit<BuiltInResource, 'kind'>;

export interface AuditedServer extends ApiServer {
  /** Creates each object as a dry run. Undefined stands for one that the server could not decode. */
  decode(objects: readonly { resource: Resource; object: JsonObject }[]): Promise<(JsonObject | undefined)[]>;
}

const AUDIT_POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [{ level: 'Request', users: ['admin'], verbs: ['create'] }],
};
/** The gates of whole resources. The others stay as in a default cluster, since some of them change defaults. */
const GATES = [
  'ClusterTrustBundle',
  'CoordinatedLeaderElection',
  'DRADeviceTaints',
  'PodCertificateRequest',
  'StorageVersionAPI',
  'StorageVersionMigrator',
];
const CONNECTIONS = 4;

export function pathOf({ group, version, resource, namespaced }: Resource): string {
  return `/${group ? 'apis' : 'api'}/${apiVersionOf({ group, version })}${namespaced ? '/namespaces/default' : ''}/${resource}`;
}

export async function startAuditedServer(): Promise<AuditedServer> {
  const folder = scratch({ 'policy.json': JSON.stringify(AUDIT_POLICY) });
  const log = join(folder, 'audit.log');
  const server = await startApiServer({
    serviceAccounts: true,
    args: [
      '--runtime-config=api/all=true',
      `--feature-gates=${GATES.map((gate) => `${gate}=true`).join()}`,
      `--audit-policy-file=${join(folder, 'policy.json')}`,
      `--audit-log-path=${log}`,
    ],
  });

  // Without it, the server holds each Pod for seconds, in case the account is about to be made.
  await server.call('/api/v1/namespaces/default/serviceaccounts', { body: { metadata: { name: 'default' } } });

  const events = new Map<string, JsonObject | undefined>();
  let offset = 0;
  const readLog = (): void => {
    const bytes = readFileSync(log);
    const end = bytes.lastIndexOf('\n') + 1;
    for (const line of bytes.toString('utf8', offset, end).split('\n').slice(0, -1)) {
      const { auditID, requestObject } = JSON.parse(line) as { auditID: string; requestObject?: JsonObject };
      events.set(auditID, requestObject);
    }
    offset = end;
  };

  const decode: AuditedServer['decode'] = async (objects) => {
    const ids = objects.map(() => randomUUID());
    const queue = objects.entries();
    const send = async (): Promise<void> => {
      for (const [index, { resource, object }] of queue) {
        await server.call(`${pathOf(resource)}?dryRun=All`, { body: object, headers: { 'audit-id': ids[index]! } });
      }
    };
    await Promise.all(Array.from({ length: CONNECTIONS }, send));
    await until(() => (readLog(), ids.every((id) => events.has(id))));
    return ids.map((id) => events.get(id));
  };
  return { ...server, decode };
}

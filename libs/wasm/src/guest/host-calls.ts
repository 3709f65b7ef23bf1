import { messageOf } from '@usher/basics';
import type { HostCall, OutsideOperation } from '@usher/dialects/kubewarden';
import { MAX_NEEDS, MAX_OUTSIDE_CALL_LENGTH } from '../limits.ts';
import type { GuestLog } from '../protocol.ts';
import { checkCertificate } from './certificates.ts';
import type { Session } from './session.ts';

/** Pointer and length of the binding, the namespace, the operation and the payload. */
export type HostCallParameters = [number, number, number, number, number, number, number, number];

const CLUSTER_OPERATIONS = new Set(['get_resource', 'list_resources_by_namespace', 'list_resources_all', 'can_i']);

const OUTSIDE_OPERATIONS: readonly OutsideOperation[] = [
  'oci/v1/verify',
  'oci/v2/verify',
  'oci/v1/manifest_digest',
  'oci/v1/oci_manifest',
  'oci/v1/oci_manifest_config',
  'net/v1/dns_lookup_host',
];

const LEVELS = new Map<unknown, GuestLog['level']>([
  ['trace', 'debug'],
  ['debug', 'debug'],
  ['warn', 'warn'],
  ['warning', 'warn'],
  ['error', 'error'],
  ['fatal', 'error'],
]);

/** A call that fails gives the guest an error to handle. A bad pointer ends the guest. */
export function hostCall(session: Session, parameters: HostCallParameters): { ok: boolean; reply: Buffer } {
  const binding = session.text(parameters[0], parameters[1]);
  const namespace = session.text(parameters[2], parameters[3]);
  const operation = session.text(parameters[4], parameters[5]);
  const payload = session.output(parameters[6], parameters[7]).toString();
  const outside = OUTSIDE_OPERATIONS.find((each) => each === `${namespace}/${operation}`);
  if (outside && binding === 'kubewarden') return callOutside(session, { operation: outside, payload });
  try {
    if (binding !== 'kubewarden') throw new Error(`unknown binding: ${binding}`);
    return { ok: true, reply: Buffer.from(answer(session, namespace, operation, payload)) };
  } catch (error) {
    return { ok: false, reply: Buffer.from(messageOf(error)) };
  }
}

/** A call that has no reply yet fails for now. The guest goes on, which shows what else it will ask. */
function callOutside({ replies, needs }: Session, call: HostCall): ReturnType<typeof hostCall> {
  const failed = (cause: string): ReturnType<typeof hostCall> => ({ ok: false, reply: Buffer.from(cause) });
  if (!replies) return failed(`the host call ${call.operation} cannot be made here`);
  if (call.payload.length > MAX_OUTSIDE_CALL_LENGTH) return failed('the host call is over the limit of 256 KiB');
  const isSame = ({ operation, payload }: HostCall): boolean =>
    operation === call.operation && payload === call.payload;
  const known = replies.find(isSame);
  if (known) return { ok: known.ok, reply: Buffer.from(known.text) };
  // A guest that retries would do so until its deadline.
  if (needs.length >= MAX_NEEDS || needs.some(isSame)) throw new Error('the guest needs replies to go on');
  needs.push(call);
  return failed('there is no reply yet');
}

function answer(session: Session, namespace: string, operation: string, payload: string): string {
  if (namespace === 'tracing' && operation === 'log') {
    session.log(levelOf(payload), payload);
    return '';
  }
  if (namespace === 'crypto' && operation === 'v1/is_certificate_trusted') {
    return JSON.stringify(checkCertificate(JSON.parse(payload)));
  }
  if (namespace === 'kubernetes' && CLUSTER_OPERATIONS.has(operation)) {
    return session.askCluster({ type: 'call', operation, payload });
  }
  throw new Error(`Usher does not provide the host call ${namespace}/${operation}`);
}

/** Some SDKs panic when logging fails, so an event that is not JSON is logged too. */
function levelOf(event: string): GuestLog['level'] {
  try {
    return LEVELS.get((JSON.parse(event) as { level?: unknown }).level) ?? 'info';
  } catch {
    return 'info';
  }
}

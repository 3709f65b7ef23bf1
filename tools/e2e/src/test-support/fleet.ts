import { generateKeyPairSync } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type { FleetStatus } from '@usher/fleet';
import * as testing from '@usher/testing';
import { documents, POD_RULE, podPolicy, podRequest, replaceFile, scratch, until, type Usher } from '@usher/testing';
import type { Observation, Probe } from './swap-checker.ts';

export interface Hook {
  url: string;
  caBundle: string;
  timeoutSeconds?: number;
}

const HEAD = { apiVersion: 'admissionregistration.k8s.io/v1' };

/** Files whose every answer tells their edition: by a CEL policy's warning and, with a `hook`, by the webhook's. */
export function edition(number: number, hook?: Hook): string {
  const metadata = { name: 'edition.static.k8s.io' };
  const validations = [{ expression: 'false', message: `cel-edition-${number}` }];
  const webhook = hook && {
    name: 'edition.example.com',
    clientConfig: { url: `${hook.url}/${number}`, caBundle: hook.caBundle },
    rules: [POD_RULE],
    sideEffects: 'None',
    admissionReviewVersions: ['v1'],
    timeoutSeconds: hook.timeoutSeconds ?? 10,
  };
  return (
    podPolicy('forbid', "object.metadata.name != 'forbidden'") +
    documents(
      {
        ...HEAD,
        kind: 'ValidatingAdmissionPolicy',
        metadata,
        spec: { matchConstraints: { resourceRules: [POD_RULE] }, validations },
      },
      {
        ...HEAD,
        kind: 'ValidatingAdmissionPolicyBinding',
        metadata,
        spec: { policyName: metadata.name, validationActions: ['Warn'] },
      },
      ...(webhook ? [{ ...HEAD, kind: 'ValidatingWebhookConfiguration', metadata, webhooks: [webhook] }] : []),
    )
  );
}

export async function startHook(onRequest?: (headers: Record<string, unknown>) => unknown) {
  const certificates = await testing.makeCertificates();
  const server = await testing.startTlsServer(certificates, async (body, { url = '', headers }) => {
    await onRequest?.(headers);
    const { uid, object } = JSON.parse(body).request;
    const warnings = [`hook-edition-${parseInt(url.slice(1))}`];
    const response = { uid, allowed: object.metadata.name !== 'hook-forbidden', warnings };
    return { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', response };
  });
  return { ...server, caBundle: certificates.caBundle };
}

export function manifestFolder(first = 1, hook?: Hook) {
  const path = scratch({ 'policies.yaml': edition(first, hook) });
  const file = join(path, 'policies.yaml');
  return { path, file, write: (number: number) => replaceFile(file, edition(number, hook)) };
}

/** Starts one service. Its name is its role and a suffix, such as `evaluator-2`. */
export function startMember(id: string, natsUrl: string, args: string[] = [], options?: testing.UsherOptions) {
  const role = id.split('-')[0]!;
  return testing.startUsher([role, '--id', id, '--nats-url', natsUrl, '--shutdown-grace', '0', ...args], options);
}

/** The Wasm example denies a container that adds BPF. */
const ADDS_BPF = { containers: [{ name: 'app', image: 'app', securityContext: { capabilities: { add: ['BPF'] } } }] };

export function requestFor(probe: Probe) {
  const metadata = { name: probe, namespace: 'default', labels: { probe } };
  return podRequest({ metadata, ...(probe === 'wasm-forbidden' && { spec: ADDS_BPF }) });
}

export function editionsIn(text = '') {
  const [cel, hook] = [/cel-edition-(\d+)/.exec(text), /hook-edition-(\d+)/.exec(text)];
  return { celEdition: cel ? Number(cel[1]) : undefined, hookEdition: hook ? Number(hook[1]) : undefined };
}

export async function observe(evaluator: string, usher: Usher, probe: Probe = 'good'): Promise<Observation> {
  const sentAt = performance.now();
  const answer = await usher.review('/admit', requestFor(probe)).catch(() => undefined);
  return {
    evaluator,
    probe,
    sentAt,
    answeredAt: performance.now(),
    status: answer?.status ?? 0,
    allowed: answer?.body?.response?.allowed,
    version: answer?.headers['usher-config-version'] as string | undefined,
    ...editionsIn(answer?.text),
  };
}

export const editionAt = async (usher: Usher) => (await observe('', usher)).celEdition;

/** Resolves to the version once all of `evaluators` answer from that edition. */
export async function untilEdition(number: number, evaluators: readonly Usher[]): Promise<string> {
  for (const usher of evaluators) await until(async () => (await editionAt(usher)) === number, 60_000);
  return (await observe('', evaluators[0]!)).version!;
}

export const fleetAt = async (aggregator: Usher): Promise<FleetStatus> => (await aggregator.call('/fleet')).body;

export const memberAt = async (aggregator: Usher, id: string) =>
  (await fleetAt(aggregator)).members.find((member) => member.id === id);

/** Keeps two requests in flight on each evaluator, which may be replaced meanwhile, and records every one. */
export function startLoad(evaluators: Record<string, Usher>, slowProbes: readonly Probe[] = ['good', 'forbidden']) {
  const observations: Observation[] = [];
  let running = true;
  const lane = async (id: string, probes: readonly Probe[]) => {
    for (let turn = 0; running; turn++) {
      const observation = await observe(id, evaluators[id]!, probes[turn % probes.length]);
      observations.push(observation);
      // The load must leave the services some of a small machine's time.
      await sleep(observation.status === 200 ? 4 : 50);
    }
  };
  // `forbidden` never waits for the bus, so its lane keeps sampling the instant of a swap.
  const lanes = Object.keys(evaluators).flatMap((id) => [lane(id, slowProbes), lane(id, ['forbidden'])]);
  const stop = async () => {
    running = false;
    await Promise.all(lanes);
    return observations;
  };
  return { observations, stop, [Symbol.asyncDispose]: async () => void (running = false) };
}

/** The flags of a fleet that signs with a new key. */
export function newKeys() {
  const { privateKey, publicKey } = generateKeyPairSync('ed25519', {
    privateKeyEncoding: { type: 'pkcs8', format: 'pem' },
    publicKeyEncoding: { type: 'spki', format: 'pem' },
  });
  const folder = scratch({ key: privateKey, pub: publicKey });
  return { sign: ['--signing-key-file', join(folder, 'key')], verify: ['--verify-key-file', join(folder, 'pub')] };
}

import { stringifyJson } from '@usher/json';
import { makeCertificates, startTlsServer } from '@usher/testing';

export const GROUP = 'patch.example.com';

/** `count` mutating webhooks for `blobs`. The i-th answers with `stepsOf(i)`. */
export async function startPatchingWebhooks(count, stepsOf) {
  const tls = await makeCertificates();
  const server = await startTlsServer(tls, (body, { url }) => {
    const { apiVersion, kind, request } = JSON.parse(body);
    const patch = Buffer.from(stringifyJson(stepsOf(parseInt(url.slice(1))))).toString('base64');
    return { apiVersion, kind, response: { uid: request.uid, allowed: true, patchType: 'JSONPatch', patch } };
  });
  const configuration = {
    apiVersion: 'admissionregistration.k8s.io/v1',
    kind: 'MutatingWebhookConfiguration',
    metadata: { name: 'patching.static.k8s.io' },
    webhooks: Array.from({ length: count }, (_, i) => ({
      name: `hook-${i}.example.com`,
      clientConfig: { url: `${server.url}/${i}`, caBundle: tls.caBundle },
      rules: [{ apiGroups: [GROUP], apiVersions: ['v1'], operations: ['CREATE'], resources: ['blobs'] }],
      sideEffects: 'None',
      admissionReviewVersions: ['v1'],
    })),
  };
  return { configuration, stop: server.stop };
}

export const blob = (spec) => ({ apiVersion: `${GROUP}/v1`, kind: 'Blob', metadata: { name: 'blob' }, spec });

/** Moves steps that were made for a blob's spec. */
export const underSpec = (steps) =>
  steps.map((step) => ({ ...step, path: `/spec${step.path}`, ...('from' in step && { from: `/spec${step.from}` }) }));

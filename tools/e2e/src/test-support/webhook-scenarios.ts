// Webhooks that behave and misbehave on demand. Each is selected by the label `scenario` of a ConfigMap.
import { freePort, makeCertificates, startTlsServer } from '@usher/testing';

export const TYPES = ['mutating', 'validating'];
export const POLICIES = ['Fail', 'Ignore'];

export const reply = ({ apiVersion, kind, request }, response = {}) => ({
  apiVersion,
  kind,
  response: { uid: request.uid, allowed: true, ...response },
});

export const patching = (steps) => ({
  patchType: 'JSONPatch',
  patch: Buffer.from(typeof steps === 'string' ? steps : JSON.stringify(steps)).toString('base64'),
});

const answering = (response) => (review) => reply(review, response);
const sending =
  (status, body, headers = {}) =>
  (_review, response) =>
    void response.writeHead(status, headers).end(body);

const ADD = [{ op: 'add', path: '/data/added', value: 'yes' }];
const INVALID = 'received invalid webhook response: ';
const FAILED = 'failed to call webhook: ';

/**
 * `fails` is how the text after `failed calling webhook "<name>": ` starts, `denies` the status of a verdict, and
 * `breaks` a part of the 500 that no failurePolicy softens. With none of them the request is allowed, and `data` is
 * added. `ownWords` marks messages that quote Go or Node, and so differ between kube-apiserver and Usher.
 * A `special` one is registered, but has a test of its own.
 */
export const SCENARIOS = {
  allow: { answer: answering({ status: { code: 403, message: 'ignored' }, unknownField: 1 }) },
  warnings: {
    answer: answering({ warnings: ['first', '', 'two\nlines', 'first', 'second'] }),
    warnings: ['first', 'second'],
  },
  denial: {
    answer: answering({ allowed: false, warnings: ['heed'], status: { code: 409, reason: 'Conflict', message: 'no' } }),
    denies: { code: 409, reason: 'Conflict', message: 'denied the request: no' },
    warnings: ['heed'],
  },
  'denial-by-reason': {
    answer: answering({ allowed: false, status: { code: 200, reason: 'Because' } }),
    denies: { code: 400, reason: 'Because', message: 'denied the request: Because' },
  },
  'bare-denial': {
    answer: answering({ allowed: undefined }),
    denies: { code: 400, message: 'denied the request without explanation' },
  },
  'plain-201': {
    answer: (review, response) =>
      sending(201, JSON.stringify(reply(review)), { 'content-type': 'text/plain' })(review, response),
  },
  'retry-after': {
    answer: (review, response, tries) =>
      tries < 3 ? sending(503, '', { 'retry-after': '0' })(review, response) : reply(review),
  },
  'endless-retry-after': {
    answer: sending(429, '', { 'retry-after': '0' }),
    fails: `${FAILED}the server has received too many requests`,
  },
  hang: { answer: () => undefined, timeoutSeconds: 1, fails: `${FAILED}Post "`, ownWords: true },
  'long-hang': { answer: () => undefined, timeoutSeconds: 30, special: true },
  'hang-in-body': {
    answer: (_review, response) => void response.write('{'),
    timeoutSeconds: 1,
    fails: FAILED,
    ownWords: true,
  },
  'wrong-uid': { answer: answering({ uid: 'other' }), fails: `${INVALID}expected response.uid="` },
  'no-kind': {
    answer: (review) => ({ response: reply(review).response }),
    fails: `${INVALID}expected webhook response of admission.k8s.io/v1, Kind=AdmissionReview, got /, Kind=`,
  },
  'other-version': {
    answer: (review) => reply({ ...review, apiVersion: 'admission.k8s.io/v1beta1' }),
    fails: FAILED,
    ownWords: true,
  },
  'no-response': { answer: (review) => review, fails: `${INVALID}webhook response was absent` },
  'not-json': { answer: () => '<html>', fails: FAILED, ownWords: true },
  'string-for-boolean': { answer: answering({ allowed: 'false' }), fails: FAILED, ownWords: true },
  'http-500': {
    answer: sending(500, 'boom\n', { 'content-type': 'text/plain' }),
    fails: `${FAILED}an error on the server ("boom") has prevented the request from succeeding`,
  },
  'http-404': { answer: sending(404, ''), fails: `${FAILED}the server could not find the requested resource` },
  reset: { answer: (_review, response) => void response.destroy(), fails: `${FAILED}Post "`, ownWords: true },
  refused: { server: 'closed', fails: `${FAILED}Post "`, ownWords: true },
  untrusted: { server: 'untrusted', fails: `${FAILED}Post "`, ownWords: true },
  oversized: {
    answer: answering({ padding: 'x'.repeat(7 * 1024 * 1024) }),
    fails: `${FAILED}Post "`,
    usherOnly: true,
  },
  'v1beta1-unchecked': {
    versions: ['v9', 'v1beta1', 'v1'],
    answer: ({ apiVersion }) => ({ response: { allowed: apiVersion === 'admission.k8s.io/v1beta1' } }),
  },
  'v1beta1-answered-as-v1': {
    versions: ['v1beta1'],
    answer: (review) => reply({ ...review, apiVersion: 'admission.k8s.io/v1' }),
    fails: FAILED,
    ownWords: true,
  },
  'v1beta1-patch': {
    versions: ['v1beta1'],
    answer: answering({ patch: patching(ADD).patch }),
    mutating: { data: { added: 'yes' } },
  },
  patch: {
    answer: answering(patching(ADD)),
    mutating: { data: { added: 'yes' } },
    validating: { fails: `${INVALID}validating webhook may not return response.patch` },
  },
  'type-without-patch': {
    answer: answering({ patchType: 'JSONPatch' }),
    mutating: { fails: `${INVALID}webhook returned response.patchType but not response.patch` },
    validating: { fails: `${INVALID}validating webhook may not return response.patchType` },
  },
  'patch-without-type': {
    only: 'mutating',
    answer: answering({ patch: patching(ADD).patch }),
    fails: `${INVALID}webhook returned response.patch but not response.patchType`,
  },
  'other-patch-type': {
    only: 'mutating',
    answer: answering({ ...patching(ADD), patchType: 'Merge' }),
    fails: 'unsupported patch type "Merge"',
  },
  'patch-not-base64': {
    only: 'mutating',
    answer: answering({ ...patching(ADD), patch: '[]!?' }),
    fails: FAILED,
    ownWords: true,
  },
  'undecodable-patch': {
    only: 'mutating',
    answer: answering(patching('{}')),
    fails: 'received undecodable patch in webhook response: ',
    ownWords: true,
  },
  'lenient-patch': {
    only: 'mutating',
    answer: answering(
      patching([
        { op: 'test', path: '/data/nope', value: null },
        { ...ADD[0], op: 'replace' },
      ]),
    ),
    data: { added: 'yes' },
  },
  'patch-does-not-apply': {
    only: 'mutating',
    answer: answering(patching([...ADD, { op: 'remove', path: '/data/nope' }])),
    breaks: 'Unable to remove nonexistent key: nope',
  },
  'failed-test': {
    only: 'mutating',
    answer: answering(patching([{ op: 'test', path: '/data/given', value: 'other' }])),
    breaks: 'testing value /data/given failed',
  },
  'wrong-type': {
    only: 'mutating',
    answer: answering(patching([{ op: 'add', path: '/data/added', value: 1 }])),
    breaks: '.data.added: expected string',
    ownWords: true,
  },
};

/** Every scenario, for each type of webhook and each failurePolicy. */
const ALL_CASES = Object.entries(SCENARIOS).flatMap(([scenario, common]) =>
  (common.only ? [common.only] : TYPES).flatMap((type) =>
    POLICIES.map((policy) => {
      const label = `${scenario}.${type}.${policy.toLowerCase()}`;
      return { ...common, ...common[type], scenario, type, policy, label, name: `${label}.example.com` };
    }),
  ),
);

export const CASES = ALL_CASES.filter(({ special }) => !special);

/** Appends its letter to `data.trail`, so the trail shows who ran and in what order. */
const appending = (letter) => (review) =>
  reply(
    review,
    patching([{ op: 'add', path: '/data/trail', value: (review.request.object.data.trail ?? '') + letter }]),
  );

/** Listed out of name order. `b` is called again because `c` changes the object after it; `c` then because `b` does. */
const CHAIN = [
  { configuration: 'chain-2', letter: 'c', reinvocationPolicy: 'IfNeeded' },
  { configuration: 'chain-1', letter: 'z', reinvocationPolicy: 'Never' },
  { configuration: 'chain-1', letter: 'b', reinvocationPolicy: 'IfNeeded' },
];
export const CHAIN_TRAIL = 'zbcbc';

export const CONFIG_MAP_RULE = { apiGroups: [''], apiVersions: ['v1'], operations: ['*'], resources: ['configmaps'] };

export function configMap(label, namespace = 'default') {
  const metadata = { name: label, namespace, labels: { scenario: label } };
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { given: 'yes' } };
}

export function webhook(name, url, caBundle, fields = {}) {
  const required = { sideEffects: 'None', admissionReviewVersions: ['v1'] };
  return { name, clientConfig: { url, caBundle }, rules: [CONFIG_MAP_RULE], ...required, ...fields };
}

export function webhookConfiguration(type, name, webhooks) {
  const kind = type === 'mutating' ? 'MutatingWebhookConfiguration' : 'ValidatingWebhookConfiguration';
  return { apiVersion: 'admissionregistration.k8s.io/v1', kind, metadata: { name: `${name}.static.k8s.io` }, webhooks };
}

export const selecting = (label) => ({ objectSelector: { matchLabels: { scenario: label } } });

/** Starts the servers. `configurations(fields)` gives their manifests, with `fields` added to every webhook. */
export async function startScenarios() {
  const tls = await makeCertificates();
  const tries = new Map();
  const handler = (body, request, response) => {
    const review = JSON.parse(body);
    const [, scenario, letter] = request.url.split(/[/?]/);
    tries.set(review.request.uid, (tries.get(review.request.uid) ?? 0) + 1);
    const answer = scenario === 'chain' ? appending(letter) : (SCENARIOS[scenario].answer ?? answering({}));
    return answer(review, response, tries.get(review.request.uid));
  };
  const [trusted, untrusted] = [
    await startTlsServer(tls, handler),
    await startTlsServer(await makeCertificates(), handler),
  ];
  const urls = { trusted: trusted.url, untrusted: untrusted.url, closed: `https://127.0.0.1:${await freePort()}` };

  const scenarioHook = (
    { name, label, scenario, policy, server = 'trusted', versions = ['v1'], timeoutSeconds = 20 },
    fields,
  ) =>
    webhook(name, `${urls[server]}/${scenario}`, tls.caBundle, {
      ...selecting(label),
      ...fields,
      failurePolicy: policy,
      admissionReviewVersions: versions,
      timeoutSeconds,
    });
  const chainHooks = (configuration, fields) =>
    CHAIN.filter((each) => each.configuration === configuration).flatMap(({ letter, reinvocationPolicy }) =>
      POLICIES.map((failurePolicy) => {
        const label = `chain.${failurePolicy.toLowerCase()}`;
        const own = { ...selecting(label), ...fields, failurePolicy, reinvocationPolicy };
        return webhook(`${letter}.${label}.example.com`, `${trusted.url}/chain/${letter}`, tls.caBundle, own);
      }),
    );
  return {
    configurations: (fields = {}) => [
      ...['chain-2', 'chain-1'].map((name) => webhookConfiguration('mutating', name, chainHooks(name, fields))),
      ...TYPES.map((type) =>
        webhookConfiguration(
          type,
          `${type}-scenarios`,
          ALL_CASES.filter((each) => each.type === type).map((each) => scenarioHook(each, fields)),
        ),
      ),
    ],
    stop: () => Promise.all([trusted.stop(), untrusted.stop()]),
  };
}

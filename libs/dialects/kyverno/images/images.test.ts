import { answeringOutside } from '@usher/admission';
import { describe, expect, test } from 'vitest';
import { describeHooks } from '../../index.ts';
import { conditions, configurationOf, creation, decide, exception } from '../test-support/policies.ts';
import { PODS, problemsOf, resource } from '../test-support/policies.ts';
import { compileImageMatcher, registriesIn } from './patterns.ts';

const DIGEST = `sha256:${'a'.repeat(64)}`;
const keyOf = (name: string) => `-----BEGIN PUBLIC KEY-----\n${name}\n-----END PUBLIC KEY-----`;
const attestor = (name: string) => ({ name, cosign: { key: { data: keyOf(name) } } });
const SIGNED = 'images.containers.all(i, verifyImageSignatures(i, [attestors.ci]) > 0)';

function policy(expression = SIGNED, spec = {}, name = 'signed') {
  return resource(name.includes('/') ? 'NamespacedImageValidatingPolicy' : 'ImageValidatingPolicy', name, {
    matchConstraints: { resourceRules: [PODS] },
    matchImageReferences: [{ glob: 'r.example/*' }],
    attestors: [attestor('ci'), attestor('qa')],
    attestations: [{ name: 'scan', intoto: { type: 'vuln' } }],
    validations: [{ expression, message: 'not signed' }],
    ...spec,
  });
}

/** An image's name says who has signed it, and what its registry does. */
function registry(question) {
  const { topic, image, signer, predicateType } = question;
  if (image.includes('down')) throw new Error('r.example answered 500');
  if (image.includes('absent')) return { refused: 'r.example answered 404' };
  if (topic === 'digest') return { answer: DIGEST };
  if (topic === 'image') return { answer: { digest: DIGEST, manifest: {}, config: { os: 'linux' } } };
  const verified = image.includes(`-${signer.key.split('\n')[1]}`);
  const statement = predicateType && { predicateType, predicate: { findings: 2 } };
  return { answer: { verified, digest: DIGEST, statement, cause: 'no signature' }, keepMs: 1000 };
}

function podOf(containers: string[], more = {}, kind = 'Pod') {
  const request = creation(kind);
  const listed = (names: string[]) =>
    names.map((name) => ({ name, image: name.includes('/') ? name : `r.example/${name}` }));
  const { spec } = request.object;
  const lists = Object.entries({ containers, ...more }).map(([list, names]) => [list, listed(names)]);
  Object.assign((spec.jobTemplate?.spec ?? spec).template?.spec ?? spec, Object.fromEntries(lists));
  return request;
}

async function admit(objects, request, context = {}) {
  const asked = [];
  const answerers = [answeringOutside(async (question) => (asked.push(question), registry(question)))];
  const decision = await decide([objects].flat(), request, { answerers }, context);
  return { ...decision, asked, message: decision.status?.message };
}

describe('an ImageValidatingPolicy', () => {
  test('pins and admits a signed image, and leaves other registries alone', async () => {
    const { allowed, object, asked } = await admit(policy(), podOf(['app-ci:v1', 'app-ci', 'other.example/app']));
    expect([allowed, ...object.spec.containers.map(({ image }) => image)]).toEqual([
      true,
      `r.example/app-ci:v1@${DIGEST}`,
      `r.example/app-ci:latest@${DIGEST}`,
      'other.example/app',
    ]);
    expect(asked.map(({ topic }) => topic)).toEqual(['digest', 'digest', 'signature', 'signature']);
  });

  test.each([
    ['a signed', 'new-ci', SIGNED, true],
    ['an unsigned', 'new', SIGNED, false],
    [
      'an unchecked',
      'new',
      "images.containers.all(i, i.contains('new') || verifyImageSignatures(i, [attestors.ci]) > 0)",
      false,
    ],
  ])('with an existing violation, judges %s image that is added', async (_, name, expression, allowed) => {
    const lenient = policy(expression, {
      matchConstraints: { resourceRules: [{ ...PODS, operations: ['CREATE', 'UPDATE'] }] },
      validationConfigurations: { mutateDigest: false },
    });
    lenient.metadata.annotations = { 'usher/existing-violations': 'allow' };
    const oldObject = podOf(['app-ci:v1']).object;
    const update = { ...podOf(['app-ci:v1', `${name}@${DIGEST}`]), operation: 'UPDATE', oldObject };
    expect((await admit(lenient, update)).allowed).toBe(allowed);
  });

  test('that is left out still shows that its key has changed', async () => {
    const leftOut = async (key) => {
      const attestors = [{ ...attestor(key), name: 'ci' }];
      return (await admit(policy(SIGNED, { attestors }), podOf([`app@${DIGEST}`]), { skipOutside: true })).leftOut;
    };
    expect(await leftOut('one')).toEqual(await leftOut('one'));
    expect(await leftOut('one')).not.toEqual(await leftOut('two'));
  });

  test('denies with its message and the cause', async () => {
    expect((await admit(policy(), podOf(['app:v1']))).message).toBe(
      `Policy signed failed: not signed (r.example/app:v1@${DIGEST}: attestor ci: no signature)`,
    );
  });

  test.each(['Deployment', 'CronJob'])('judges and pins a %s', async (kind) => {
    expect(JSON.stringify((await admit(policy(), podOf(['app-ci'], {}, kind))).object)).toContain(DIGEST);
    expect((await admit(policy(), podOf(['app'], {}, kind))).allowed).toBe(false);
  });

  test('in a namespace judges only that', async () => {
    expect((await admit(policy(SIGNED, {}, 'shop/signed'), podOf(['app']))).allowed).toBe(false);
    expect(await admit(policy(SIGNED, {}, 'bank/signed'), podOf(['app']))).toMatchObject({ allowed: true, asked: [] });
  });

  test.each([
    ['verifyImageSignatures(images.containers[0], [attestors.ci, attestors.qa]) == 1', true],
    ["verifyImageSignatures('other.example/app-ci', [attestors.ci]) == 0", true],
    ["getImageData(images.containers[0]).config.os == 'linux'", true],
    [
      `images.containers.all(i, verifyAttestationSignatures(i, attestations.scan, [attestors.ci]) == 1 &&
        extractPayload(i, attestations.scan).predicate.findings == 2 &&
        extractPayload(i, attestations.scan).predicateType == 'https://cosign.sigstore.dev/attestation/vuln/v1')`,
      true,
    ],
    ['has(extractPayload(images.containers[0], attestations.scan).predicate)', 'has been verified'],
    ["verifyAttestationSignatures(images.containers[0], 'sbom', [attestors.ci]) > 0", 'attestation not found'],
    ["verifyImageSignatures(images.containers[0], ['ci']) > 0", 'must be a value of attestors'],
  ])('evaluates %s', async (expression, outcome) => {
    const spec = { validationConfigurations: { required: false } };
    const { allowed, message } = await admit(policy(expression, spec), podOf(['app-ci']));
    expect(allowed || message).toEqual(outcome === true || expect.stringContaining(outcome));
  });

  test('takes images and keys from expressions', async () => {
    const custom = policy('images.tools.all(i, verifyImageSignatures(i, [attestors.own]) > 0)', {
      variables: [{ name: 'signer', expression: 'object.metadata.labels.signer' }],
      images: [{ name: 'tools', expression: '[object.metadata.annotations.tool]' }],
      attestors: [{ name: 'own', cosign: { key: { expression: "'key\\n' + variables.signer" } } }],
    });
    const withLabels = (labels) => creation('Pod', { labels, annotations: { tool: `r.example/tool-qa@${DIGEST}` } });
    expect((await admit(custom, withLabels({ signer: 'qa' }))).allowed).toBe(true);
    expect((await admit(custom, withLabels({ signer: 'ci' }))).message).toContain('attestor own: no signature');
    expect((await admit(custom, withLabels({}))).message).toContain('failed to evaluate attestor own');
  });

  test('requires a digest, unless told otherwise', async () => {
    const configured = (validationConfigurations) => policy(SIGNED, { validationConfigurations });
    expect((await admit(configured({ mutateDigest: false }), podOf(['app-ci']))).message).toBe(
      'Policy signed failed: image r.example/app-ci does not have a digest',
    );
    const request = podOf(['app-ci']);
    const lenient = await admit(configured({ mutateDigest: false, verifyDigest: false }), request);
    expect([lenient.allowed, lenient.object]).toEqual([true, request.object]);
  });

  test('requires that some policy of its kind has verified each of its images', async () => {
    const catchAll = policy('true', {}, 'all');
    const withInit = podOf(['app-ci'], { initContainers: ['init-ci'] });
    expect((await admit(policy(), withInit)).message).toMatch(/init-ci.* is not verified: no policy performed/);
    expect((await admit(policy(`${SIGNED} || true`), podOf(['app']))).message).toContain('failed signature or');
    expect((await admit([catchAll, policy()], podOf(['app-ci']))).allowed).toBe(true);
    expect((await admit([catchAll, policy(SIGNED, {}, 'shop/own')], podOf(['app-ci']))).allowed).toBe(false);
  });

  test.each(['down:v1', `down@${DIGEST}`])("follows failurePolicy for a registry's failure on %s", async (image) => {
    expect((await admit(policy(), podOf([image]))).message).toMatch(/^Policy signed error: .*down.* answered 500$/);
    const ignored = await admit(policy(SIGNED, { failurePolicy: 'Ignore' }), podOf([image]));
    expect([ignored.allowed, ignored.hooks.at(-1).evaluation]).toEqual([true, 'error']);
  });

  test.each([
    [['absent:v1'], 'answered 404'],
    [[`absent@${DIGEST}`], 'answered 404'],
    [Array.from({ length: 101 }, (_, index) => `down${index}`), 'more than 100 images'],
  ])("excuses no fault of the request's own (%#)", async (images, cause) => {
    expect((await admit(policy(SIGNED, { failurePolicy: 'Ignore' }), podOf(images))).message).toContain(cause);
  });

  test('under Warn says once that a tag cannot be resolved', async () => {
    const { allowed, warnings } = await admit(policy(SIGNED, { validationActions: ['Warn'] }), podOf(['absent']));
    expect([allowed, warnings]).toEqual([true, [expect.stringContaining('answered 404')]]);
  });

  test('asks about all of its images at once', async () => {
    const waiting = [];
    const allAtOnce = (question) =>
      new Promise((resolve) => {
        if (waiting.push(() => resolve(registry(question))) % 3 === 0) for (const answer of waiting) answer();
      });
    const request = podOf(['a-ci', 'b-ci', 'c-ci']);
    expect((await decide([policy()], request, { answerers: [answeringOutside(allAtOnce)] })).allowed).toBe(true);
  });

  test('neither pins nor verifies what a condition or an exception keeps from it', async () => {
    const untouched = { allowed: true, asked: [] };
    expect(await admit(policy(SIGNED, conditions('false')), podOf(['app']))).toMatchObject(untouched);
    expect(await admit([policy(), exception('all', policy())], podOf(['app']))).toMatchObject(untouched);
    const listing = [policy(), exception('one', policy(), { images: ['r.example/app'] })];
    expect(await admit(listing, podOf(['app']))).toMatchObject(untouched);
    expect((await admit(listing, podOf(['app', 'other']))).allowed).toBe(false);
  });

  test.each(['app', `app@${DIGEST}`])('is left out by name for %s when no look-up is wanted', async (image) => {
    const decision = await admit([policy('true', {}, 'all'), policy()], podOf([image]), { skipWebhooks: true });
    expect(decision).toMatchObject({ allowed: true, asked: [] });
    expect(new Set(decision.leftOut.map(({ name }) => name))).toEqual(new Set(['all', 'signed']));
  });

  test('names the registries that the dispatcher may contact', async () => {
    const elsewhere = { name: 'ci', cosign: { ...attestor('ci').cosign, source: { repository: 'sigs.example/all' } } };
    const hooks = describeHooks(await configurationOf(policy(SIGNED, { attestors: [elsewhere] })));
    expect(hooks.map(({ phase, registries }) => [phase, ...registries])).toEqual([
      ['validate', 'r.example', 'sigs.example'],
      ['mutate', 'r.example', 'sigs.example'],
    ]);
  });

  const cosign = (fields: object) => ({ attestors: [{ name: 'ci', cosign: fields }] });
  test.each([
    [{ attestors: [{ name: 'n', notary: { certs: { value: 'x' } } }] }, 'notary: Usher does not verify Notary'],
    [{ attestations: [{ name: 'a', referrer: { type: 'sbom' } }] }, 'referrer: Usher does not verify referrers'],
    [cosign({ key: { kms: 'awskms://k' } }), 'kms: Usher does not read'],
    [cosign({ keyless: {}, tuf: { mirror: 'm' } }), 'tuf: Usher does not read'],
    [cosign({}), 'exactly one of key, keyless and certificate'],
    [cosign({ key: { data: 'cosign.pub' } }), 'a public key in PEM'],
    [cosign({ key: { expression: '1' } }), 'key.expression: must evaluate to string'],
    [cosign({ keyless: {} }), 'identities: Required value'],
    [cosign({ keyless: { identities: [{ subject: 's' }] } }), 'issuer or issuerRegExp'],
    [cosign({ keyless: { identities: [{ issuer: 'i', subjectRegExp: '(' }] } }), 'subjectRegExp: Invalid value'],
    [{ attestors: [attestor('ci'), attestor('ci')] }, 'Duplicate value'],
    [{ matchImageReferences: [{ glob: 'r.example/{a' }] }, 'braces do not pair'],
    [{ matchImageReferences: [{ expression: 'object.x' }] }, "undeclared reference to 'object'"],
    [{ matchImageReferences: [{ glob: '*' }] }, 'contact any host'],
    [{ credentials: { secrets: ['pull'] } }, 'does not choose'],
  ])('has a problem at load (%#)', async (spec, problem) => {
    expect(await problemsOf(policy(SIGNED, spec))).toEqual([expect.stringContaining(problem)]);
  });
});

test.each([
  ['ghcr.io/acme/*', 'ghcr.io/acme/team/app:v1', true],
  ['ghcr.io/acme/*', 'ghcr.io/acme-fake/app', false],
  ['ghcr.io/acme/*', 'GHCR.io:443/acme/app', true],
  ['ghcr.io/acme/app:v1', `ghcr.io/acme/app:v1@${DIGEST}`, true],
  ['ghcr.io/acme/app:*', `ghcr.io/acme/app@${DIGEST}`, true],
  ['docker.io/library/*', 'nginx', true],
  ['nginx:1.2?', 'index.docker.io/library/nginx:1.27', true],
  ['{quay,ghcr}.io/app[0-4]', 'quay.io/app3', true],
  ['quay.io/app[!0-4]', 'quay.io/app3', false],
  ['*a*a*a*a*a*a*b', 'a'.repeat(5000), false],
])('the glob %s on %.60s gives %s', (glob, image, matches) => {
  expect(compileImageMatcher([{ glob }])(image)).toBe(matches);
});

test('an expression matches by ref', () => {
  const matches = compileImageMatcher([{ expression: "image(ref).registry() == 'ghcr.io'" }]);
  expect([matches('ghcr.io/app'), matches('nginx'), matches('A B')]).toEqual([true, false, expect.any(Object)]);
});

test.each([
  ['ghcr.io/acme/*', ['ghcr.io']],
  ['*.azurecr.io/*', ['*.azurecr.io']],
  ['localhost*', ['localhost*', 'localhost*:*']],
  ['{a,b}.example:5000/*', ['b.example:5000', 'a.example:5000']],
  ['acme/*', ['index.docker.io']],
  ['nginx:*', ['index.docker.io']],
  ['*/app', ['*']],
])('the glob %s names %j', (glob, registries) => {
  expect(registriesIn(glob)).toEqual(registries);
});

import { readDocuments } from '@usher/manifests';
import { startApiServer, type ApiServer } from '@usher/testing';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { configurationFromText } from '../../configuration.ts';
import { INVALID, VALID } from '../test-support/cases.ts';
import { mutatingPolicy, policy, webhooks, yaml } from '../test-support/objects.ts';

let server: ApiServer;
beforeAll(async () => void (server = await startApiServer()));
afterAll(() => server?.stop());

/** A strict dry run, which stores nothing and so calls no webhook. */
async function create({ kind }: { kind: string }, text: string) {
  const version = kind.startsWith('MutatingAdmission') ? 'v1beta1' : 'v1';
  const resource = `${kind.toLowerCase().replace(/y$/, 'ie')}s`;
  const answer = await server.call(
    `/apis/admissionregistration.k8s.io/${version}/${resource}?dryRun=All&fieldValidation=Strict`,
    {
      headers: { 'content-type': 'application/yaml' },
      body: text.replace('k8s.io/v1', `k8s.io/${version}`),
    },
  );
  return { status: answer.status, body: JSON.parse(answer.text) };
}

test.each(INVALID)('kube-apiserver refuses %s', async (_, field, object) => {
  const { status, body } = await create(object, yaml(object));
  expect([400, 422]).toContain(status);
  // A decoding error blames no field.
  if (status === 422) expect(field).toContain(body.details.causes[0].field);
});

test.each(VALID)('kube-apiserver accepts %s', async (_, object) => {
  expect(await create(object, yaml(object))).toMatchObject({ status: 201 });
});

test.each([policy(), mutatingPolicy(), webhooks(), webhooks({}, 'MutatingWebhookConfiguration')])(
  'kube-apiserver gives a $kind the same defaults',
  async (object) => {
    const { apiVersion, metadata, status, ...stored } = (await create(object, yaml(object))).body;
    const [loaded] = Object.values(await configurationFromText(yaml(object)))
      .filter(Array.isArray)
      .flat();
    expect(loaded).toEqual({ ...stored, apiVersion: object.apiVersion, metadata: object.metadata });
  },
);

test.each([
  ...[
    '1_',
    '_1',
    '0x',
    '0x_f',
    '0o8',
    '09',
    '1e',
    '1e+3',
    '+.5',
    '._5',
    '-',
    '+',
    '1.',
    '0B1',
    'On',
    'oN',
    'NULL',
    '<<',
    '=',
  ],
  ...[
    '2025-01-02 03:04:05',
    '! 1',
    '!!str',
    '!a',
    '&a',
    '"a\n      b"',
    '"a\nb"',
    "'a\n\n      b'",
    'a\n      - b',
    'a#b',
    '-a',
    '?a',
    ':a',
  ],
  ...[
    '>\n      a\n       b\n      c\n',
    '|+\n      a\n\n',
    '|2\n       a',
    '"\\x41\\_"',
    '"\\U0001F600"',
    '%a',
    '`a',
    'a:\tb',
  ],
])('kube-apiserver reads the YAML value %j alike', async (written) => {
  const text = yaml(policy()).replace('metadata:\n', () => `metadata:\n  annotations:\n    a: ${written}\n`);
  const { documents, problems } = readDocuments(text, 'f');
  const ours = problems.length > 0 ? undefined : (documents[0]?.child(['metadata', 'annotations', 'a']).value ?? '');
  expect(typeof ours === 'string' ? ours : undefined).toBe((await create(policy(), text)).body.metadata.annotations?.a);
});

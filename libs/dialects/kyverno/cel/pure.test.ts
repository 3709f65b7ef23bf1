import 'reflect-metadata';
import { webcrypto } from 'node:crypto';
import { gzipSync } from 'node:zlib';
import { tests } from '@bufbuild/cel-spec/testdata/conformance.js';
import * as x509 from '@peculiar/x509';
import { compile, createEnvironment, formatValue, isError, toJson, types, Uint } from '@usher/cel';
import { makeCertificates } from '@usher/testing';
import { describe, expect, test } from 'vitest';
import { PURE_LIBRARIES } from './pure.ts';
import { NOW, timestampAt } from './time.ts';

const variables = { object: types.dyn, [NOW]: types.timestamp };
const environment = createEnvironment({ variables, libraries: PURE_LIBRARIES });

function evaluate(source, object = {}) {
  const { program, issues } = compile(environment, source);
  if (!program) return `refused: ${issues[0].message}`;
  return program.evaluate({ object, [NOW]: timestampAt(Date.parse('2026-03-04T05:06:07Z')) });
}

const DIGEST = `sha256:${'ab'.repeat(32)}`;
const parts = (image) => `cel.bind(i, image('${image}'), [i.registry(), i.repository(), i.tag(), i.identifier()])`;

test.each([
  [
    "[object.?a.orValue(1), 2.orValue(3), optional.of(null).orValue(4), optional.none().orValue('a')]",
    '[1, 2, null, "a"]',
  ],
  ['object.absent.orValue(1)', 'error: no such key: absent'],
  ['optional.of(1).orValue(object.absent)', 'error: no such key: absent'],
  ['cel.bind(a.b, 1, 2)', '"refused: cel.bind() variable names must be simple identifiers"'],
  ["[proto.getExt({'a.b': true}, a.b), proto.hasExt({'a.b': 1}, a.c)]", '[true, false]'],
  ['[math.round(1.2345, 2), math.round(1250.0, -2), math.round(-2.5)]', '[1.23, 1300.0, -3.0]'],
  [String.raw`regex.replace('a=1 b=2', r'(\w)=(\d)', r'\2\\\1')`, String.raw`"1\\a 2\\b"`],
  ["[regex.replace('banana', 'a', '$&', 2), regex.replace('ab', '', '-')]", '["b$&n$&na", "-a-b-"]'],
  [
    String.raw`regex.replace('a', '(a)', r'\2')`,
    'error: replacement string references group 2 but regex has only 1 group(s)',
  ],
  [
    "[regex.extract('id:12', 'id:([0-9]+)'), regex.extract('id:', 'id:([0-9]*)')]",
    '[optional.of("12"), optional.none()]',
  ],
  ["regex.extractAll('a1 b c3', '[a-z]([0-9])?')", '["1", "3"]'],
  ["regex.extract('ab', '(a)(b)')", 'error: regular expression has more than one capturing group: "(a)(b)"'],
  ["[string(base64.decode('YQ')), string(base64.decode('YQ==\\n'))]", '["a", "a"]'],
  ["base64.decode('YW*j')", 'error: illegal base64 data at input byte 2'],
  [`json.unmarshal('{"n": 1, "__proto__": [true]}')`, '{"n": 1.0, "__proto__": [true]}'],
  ["json.unmarshal('{')", 'error: invalid JSON'],
  ["json.marshal({'b': dyn('<'), 'a': dyn([1.0])})", String.raw`"{\"a\":[1],\"b\":\"\\u003c\"}"`],
  [String.raw`yaml.parse('a: [1, yes]\n---\nb: 2')`, '{"a": [1.0, true]}'],
  ["gzip.decompress(gzip.compress('é'))", '"é"'],
  ["[md5('a'), hash.sha1('a')]", '["0cc175b9c0f1b6a831c399e269772661", "86f7e437faa5a7fce15d1ddcb9eaeaea377667b8"]'],
  ["sha256('').startsWith('e3b0c442')", 'true'],
  [parts('nginx'), '["index.docker.io", "library/nginx", "latest", "latest"]'],
  [parts('docker.io/a/b:1'), '["index.docker.io", "a/b", "1", "1"]'],
  [parts(`localhost:5000/a:1@${DIGEST}`), `["localhost:5000", "a", "", "${DIGEST}"]`],
  ["['Nginx', 'a:', '', 'a@sha256:1', 'a b.io/c', 'a.io/'].exists(text, isImage(text))", 'false'],
  ["parseImageReference('A')", 'error: could not parse reference: A'],
  [
    "['system:serviceaccount:a:b', 'jane'].map(u, parseServiceAccount(u)).map(s, s.Namespace + '/' + s.Name)",
    '["a/b", "/"]',
  ],
  ["listObjToMap([{'k': 'a'}, {'k': 'b'}], [{'v': 1}, {'w': 2}], 'k', 'v')", '{"a": 1, "b": null}'],
  ["time.truncate(time.now(), duration('168h'))", 'timestamp("2026-03-02T00:00:00Z")'],
  ["[time.toCron(time.now()), time.toCron(timestamp('2026-01-01T00:30:00+02:00'))]", '["6 5 4 3 3", "30 0 1 1 4"]'],
  ["random().matches('^[0-9a-z]{8}$') && random('a(b|c)[0-3]{2,4}').matches('^a[bc][0-3]{2,4}$')", 'true'],
  ["lists.range(9).map(i, random.random('[a-z]{16}')).distinct().size()", '9'],
  ["random('((((a+)+)+)+)+')", 'error: operation cancelled: actual cost limit exceeded'],
])('%s', (source, expected) => expect(formatValue(evaluate(source), 1000)).toBe(expected));

test('a Kubernetes policy gets none of them', () => {
  const plain = createEnvironment({ variables });
  for (const source of ['cel.bind(a, 1, a)', "image('a')", 'math.abs(1)', '1.orValue(2)'])
    expect(compile(plain, source).issues, source).toBeDefined();
});

test('what decompresses to more than 8 MiB is an error', () => {
  const bomb = gzipSync(Buffer.alloc(9 * 2 ** 20)).toString('base64');
  expect(evaluate('gzip.decompress(base64.decode(object))', bomb).message).toMatch(/^gzip: /);
});

test.each(['math_ext', 'bindings_ext', 'encoders_ext'])("the CEL specification's cases for %s", (name) => {
  const cases = tests.suites.find((suite) => suite.name === name).suites.flatMap((section) => section.tests);
  let run = 0;
  for (const { expr, value, evalError, disableCheck } of cases.map(({ original }) => original)) {
    const result = evaluate(expr);
    // Kyverno refuses a list of mixed types, and nothing can be run unchecked.
    if (/^refused: expected type/.test(result) || disableCheck) continue;
    run++;
    const [expected = true] = Object.values(value ?? {});
    if (evalError) expect.soft(isError(result), expr).toBe(true);
    else expect.soft(String(result instanceof Uint ? result.value : toJson(result)), expr).toBe(String(expected));
  }
  expect(run).toBeGreaterThan(cases.length * 0.7);
});

describe('x509.decode', async () => {
  const signingAlgorithm = {
    name: 'RSASSA-PKCS1-v1_5',
    hash: 'SHA-256',
    modulusLength: 1024,
    publicExponent: Uint8Array.of(1, 0, 1),
  };
  const keys = await webcrypto.subtle.generateKey(signingAlgorithm, true, ['sign', 'verify']);
  const names = [
    { type: 'dns', value: 'a.example' },
    { type: 'ip', value: '2001:db8::1' },
  ];
  const common = { name: 'CN=web, O=Acme', keys, signingAlgorithm };
  const decoded = (pem) => toJson(evaluate('x509.decode(object)', String(pem)));

  test('reads a certificate', async () => {
    const certificate = await x509.X509CertificateGenerator.createSelfSigned({
      ...common,
      serialNumber: '0102',
      notBefore: new Date('2026-01-01'),
      notAfter: new Date('2060-01-01'),
      extensions: [
        new x509.SubjectAlternativeNameExtension(names),
        new x509.BasicConstraintsExtension(true, 0, true),
        new x509.KeyUsagesExtension(x509.KeyUsageFlags.digitalSignature | x509.KeyUsageFlags.keyCertSign),
        new x509.ExtendedKeyUsageExtension([x509.ExtendedKeyUsage.clientAuth]),
        new x509.CRLDistributionPointsExtension(['http://a.example/crl']),
        new x509.AuthorityInfoAccessExtension({ ocsp: 'http://a.example/ocsp' }),
      ],
    });
    const { n } = await webcrypto.subtle.exportKey('jwk', keys.publicKey);
    expect(decoded(certificate)).toMatchObject({
      Raw: certificate.toString('base64'),
      PublicKey: { N: String(BigInt(`0x${Buffer.from(n, 'base64url').toString('hex')}`)), E: 65537 },
      ...{ SerialNumber: 258, NotBefore: '2026-01-01T00:00:00Z', NotAfter: '2060-01-01T00:00:00Z' },
      Issuer: { CommonName: 'web', Organization: ['Acme'], Country: null },
      ...{ DNSNames: ['a.example'], IPAddresses: ['2001:db8::1'], EmailAddresses: null },
      ...{ IsCA: true, MaxPathLenZero: true, KeyUsage: 33, ExtKeyUsage: [2] },
      ...{ CRLDistributionPoints: ['http://a.example/crl'], OCSPServer: ['http://a.example/ocsp'] },
    });
  });

  test('reads a request for one', async () => {
    const extensions = [new x509.SubjectAlternativeNameExtension(names)];
    const request = await x509.Pkcs10CertificateRequestGenerator.create({ ...common, extensions });
    expect(decoded(request)).toMatchObject({
      Subject: { CommonName: 'web' },
      DNSNames: ['a.example'],
      SignatureAlgorithm: 4,
    });
  });

  test('refuses the rest', async () => {
    const { cert, key } = await makeCertificates();
    const cut = cert.replace(/\n.*\n/, '\n');
    expect([cert, key, cut, ''].map((pem) => evaluate('x509.decode(object)', pem).message)).toEqual([
      'certificate should use rsa algorithm',
      'PEM block neither contains a CERTIFICATE or CERTIFICATE REQUEST',
      'x509: malformed certificate',
      'failed to decode PEM block',
    ]);
  });
});

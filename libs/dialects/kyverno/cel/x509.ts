// `x509.decode`, which gives the fields of Go's structures as its JSON encoder writes them: an empty list is null.
import { createRequire } from 'node:module';
import type * as Sigstore from '@sigstore/core';
import { CelError, func, types, type Library, type Result, type Run } from '@usher/cel';
import { parseAsGo } from './encodings.ts';

type Der = Sigstore.ASN1Obj;
type Fields = Record<string, unknown>;

// Loaded on first use, and by `require` because evaluation is synchronous.
const parseDer = (bytes: Buffer): Der =>
  (createRequire(import.meta.url)('@sigstore/core') as typeof Sigstore).ASN1Obj.parseBuffer(Buffer.from(bytes));

const RSA = '1.2.840.113549.1.1.1';
const REQUESTED_EXTENSIONS = '1.2.840.113549.1.9.14';

/** The last arcs of the names' attributes, under 2.5.4. */
const NAME_LISTS = {
  Country: 6,
  Organization: 10,
  OrganizationalUnit: 11,
  Locality: 7,
  Province: 8,
  StreetAddress: 9,
  PostalCode: 17,
};

/** Go's numbers for the extended key usages, and for RSA's signature algorithms. */
const KEY_PURPOSES = ['2.5.29.37.0', ...[1, 2, 3, 4, 5, 6, 7, 8, 9].map((arc) => `1.3.6.1.5.5.7.3.${arc}`)];
const SIGNATURES = [0, 2, 4, 5, 11, 12, 13].map((arc) => `1.2.840.113549.1.1.${arc}`);

class NotRsa extends Error {}

const orNull = <T>(items: T[]): T[] | null => (items.length > 0 ? items : null);
const encoded = (der: Der): string => der.toDER().toString('base64');
const arcs = (oid: Der): number[] => oid.toOID().split('.').map(Number);
const text = (der: Der): string => der.value.toString();
const tagged = (tag: number, items: Der[] = []): Der[] => items.filter((item) => item.tag.isContextSpecific(tag));

/** Throws if the structure has no such part. */
function at(der: Der, ...path: number[]): Der {
  return path.reduce((parent, index) => {
    const child = parent.subs.at(index);
    if (!child) throw new Error('a part is missing');
    return child;
  }, der);
}

function nameFields(name: Der): Fields {
  const attributes = name.subs.flatMap(({ subs }) => subs);
  const valuesOf = (arc: number): string[] =>
    attributes.filter((each) => at(each, 0).toOID() === `2.5.4.${arc}`).map((each) => text(at(each, 1)));
  return {
    ...Object.fromEntries(Object.entries(NAME_LISTS).map(([field, arc]) => [field, orNull(valuesOf(arc))])),
    SerialNumber: valuesOf(5).at(-1) ?? '',
    CommonName: valuesOf(3).at(-1) ?? '',
    Names: orNull(attributes.map((each) => ({ Type: arcs(at(each, 0)), Value: text(at(each, 1)) }))),
    ExtraNames: null,
  };
}

function address(bytes: Buffer): string {
  if (bytes.length === 4) return bytes.join('.');
  return new URL(`http://[${bytes.toString('hex').replace(/.{4}(?!$)/g, '$&:')}]`).hostname.slice(1, -1);
}

/** The content of the extension with this identifier. */
function extension(extensions: Der[], oid: string): Der | undefined {
  const found = extensions.find((each) => at(each, 0).toOID() === oid);
  return found && parseDer(at(found, -1).value);
}

const isCritical = (each: Der): boolean => each.subs.length === 3 && at(each, 1).toBoolean();

/** What a certificate and a request for one have in common. */
function sharedFields(whole: Der, subject: Der, keyInfo: Der, extensions: Der[]): Fields {
  if (at(keyInfo, 0, 0).toOID() !== RSA) throw new NotRsa('certificate should use rsa algorithm');
  const key = parseDer(at(keyInfo, 1).value.subarray(1));
  const names = extension(extensions, '2.5.29.17')?.subs;
  return {
    Raw: encoded(whole),
    RawSubject: encoded(subject),
    RawSubjectPublicKeyInfo: encoded(keyInfo),
    Signature: at(whole, 2).value.subarray(1).toString('base64'),
    PublicKeyAlgorithm: 1,
    PublicKey: { N: String(at(key, 0).toInteger()), E: Number(at(key, 1).toInteger()) },
    Extensions: orNull(
      extensions.map((each) => ({
        Id: arcs(at(each, 0)),
        Critical: isCritical(each),
        Value: at(each, -1).value.toString('base64'),
      })),
    ),
    ExtraExtensions: null,
    EmailAddresses: orNull(tagged(1, names).map(text)),
    DNSNames: orNull(tagged(2, names).map(text)),
    IPAddresses: orNull(tagged(7, names).map(({ value }) => address(value))),
  };
}

function nameConstraints(prefix: string, subtrees: Der[]): Fields {
  const bases = subtrees.flatMap(({ subs }) => subs.map((subtree) => at(subtree, 0)));
  const range = ({ value }: Der): Fields => ({
    IP: address(value.subarray(0, value.length / 2)),
    Mask: value.subarray(value.length / 2).toString('base64'),
  });
  return {
    [`${prefix}EmailAddresses`]: orNull(tagged(1, bases).map(text)),
    [`${prefix}DNSDomains`]: orNull(tagged(2, bases).map(text)),
    [`${prefix}URIDomains`]: orNull(tagged(6, bases).map(text)),
    [`${prefix}IPRanges`]: orNull(tagged(7, bases).map(range)),
  };
}

function certificateFields(whole: Der): Fields {
  const body = at(whole, 0);
  const field = (index: number): Der => at(body, index + tagged(0, body.subs).length);
  const extensions = tagged(3, body.subs).flatMap((wrapper) => at(wrapper, 0).subs);
  const partsOf = (oid: string): Der[] => extension(extensions, oid)?.subs ?? [];
  const time = (index: number): string => at(field(3), index).toDate().toISOString().replace(/\.\d+/, '');
  const basic = extension(extensions, '2.5.29.19')?.subs;
  const pathLength = basic ? Number(basic.find(({ tag }) => tag.isInteger())?.toInteger() ?? -1) : 0;
  const access = (method: number): string[] | null =>
    orNull(
      partsOf('1.3.6.1.5.5.7.1.1')
        .filter((each) => at(each, 0).toOID() === `1.3.6.1.5.5.7.48.${method}`)
        .flatMap(({ subs }) => tagged(6, subs).map(text)),
    );
  const points = partsOf('2.5.29.31').flatMap(({ subs }) => tagged(0, subs).flatMap((name) => at(name, 0).subs));
  const usage = extension(extensions, '2.5.29.15')?.toBitString() ?? [];
  return {
    ...sharedFields(whole, field(4), field(5), extensions),
    RawTBSCertificate: encoded(body),
    RawIssuer: encoded(field(2)),
    SerialNumber: Number(BigInt.asIntN(64, field(0).toInteger())),
    Issuer: nameFields(field(2)),
    NotBefore: time(0),
    NotAfter: time(1),
    KeyUsage: usage.reduce((sum, bit, index) => sum + bit * 2 ** index, 0),
    ExtKeyUsage: orNull(
      partsOf('2.5.29.37')
        .map((oid) => KEY_PURPOSES.indexOf(oid.toOID()))
        .filter((index) => index >= 0),
    ),
    BasicConstraintsValid: basic !== undefined,
    IsCA: basic?.find(({ tag }) => tag.isBoolean())?.toBoolean() ?? false,
    MaxPathLen: pathLength,
    MaxPathLenZero: basic !== undefined && pathLength === 0,
    AuthorityKeyId: tagged(0, partsOf('2.5.29.35'))[0]?.value.toString('base64') ?? null,
    OCSPServer: access(1),
    IssuingCertificateURL: access(2),
    PermittedDNSDomainsCritical: extensions.some((each) => at(each, 0).toOID() === '2.5.29.30' && isCritical(each)),
    ...nameConstraints('Permitted', tagged(0, partsOf('2.5.29.30'))),
    ...nameConstraints('Excluded', tagged(1, partsOf('2.5.29.30'))),
    CRLDistributionPoints: orNull(tagged(6, points).map(text)),
    PolicyIdentifiers: orNull(partsOf('2.5.29.32').map((policy) => arcs(at(policy, 0)))),
  };
}

function requestFields(whole: Der): Fields {
  const body = at(whole, 0);
  const requested = at(body, 3).subs.find((attribute) => at(attribute, 0).toOID() === REQUESTED_EXTENSIONS);
  return {
    ...sharedFields(whole, at(body, 1), at(body, 2), requested ? at(requested, 1, 0).subs : []),
    RawTBSCertificateRequest: encoded(body),
    Version: Number(at(body, 0).toInteger()),
    SignatureAlgorithm: Math.max(0, SIGNATURES.indexOf(at(whole, 1, 0).toOID())),
    Subject: nameFields(at(body, 1)),
  };
}

function decode(pem: string, run: Run): Result {
  run.work(50_000 + pem.length * 200);
  const [, label, content = ''] = /-----BEGIN ([A-Z0-9 ]+)-----([^-]*)-----END \1-----/.exec(pem) ?? [];
  if (label === undefined) return new CelError('failed to decode PEM block');
  if (label !== 'CERTIFICATE' && label !== 'CERTIFICATE REQUEST')
    return new CelError('PEM block neither contains a CERTIFICATE or CERTIFICATE REQUEST');
  try {
    const whole = parseDer(Buffer.from(content, 'base64'));
    return parseAsGo(JSON.stringify(label === 'CERTIFICATE' ? certificateFields(whole) : requestFields(whole)));
  } catch (thrown) {
    return new CelError(thrown instanceof NotRsa ? thrown.message : `x509: malformed ${label.toLowerCase()}`);
  }
}

export const x509Library: Library = { functions: [func('x509.decode', [types.string], types.dyn, decode)] };

// Kubewarden's verification.yml, which says who must have signed a module.
import type { Signer } from '@usher/api';
import { isJsonObject } from '@usher/json';
import {
  Field,
  formatProblem,
  integer,
  list,
  readDocuments,
  string,
  stringMap,
  struct,
  text,
  toProblem,
  withDefault,
  type Decoder,
} from '@usher/manifests';
import { byGithub, byKey, bySubject, byUrlPrefix } from './signers.ts';

/** At least `minimum` of the signers must have signed. Each is named by its place in the file. */
export interface SignerQuorum {
  readonly minimum: number;
  readonly signers: readonly Signer[];
}

interface Signature {
  kind: string;
  annotations?: Record<string, string>;
  key?: string;
  owner?: string;
  repo?: string;
  issuer?: string;
  subject?: { equal?: string; urlPrefix?: string };
}

interface Written {
  apiVersion: string;
  allOf?: Signature[];
  anyOf?: { minimumMatches: number; signatures?: Signature[] };
}

const KINDS = new Map<unknown, Record<string, Decoder>>([
  ['pubKey', { key: text, owner: text }],
  ['genericIssuer', { issuer: text, subject: struct({ equal: text, urlPrefix: text }) }],
  ['githubAction', { owner: text, repo: text }],
]);
const ANY_KIND = Object.assign({}, ...KINDS.values()) as Record<string, Decoder>;

const signatures = list((value, field) => {
  const fields = (isJsonObject(value) && KINDS.get(value['kind'])) || ANY_KIND;
  return struct({ kind: string, annotations: stringMap, ...fields })(value, field);
});

const decode = struct({
  apiVersion: withDefault(text, 'v1'),
  allOf: signatures,
  anyOf: struct({ minimumMatches: withDefault(integer(32), 1), signatures }),
});

function signerOf(signature: Signature, field: Field): Signer {
  const { kind, annotations, subject = {} } = signature;
  const given = (name: 'key' | 'owner' | 'issuer'): string => signature[name] ?? (field.at(name).required(), '');
  field.at('kind').requiredOneOf(kind, [...KINDS.keys()] as string[]);
  if (kind === 'pubKey') return byKey(given('key'), annotations);
  if (kind === 'githubAction') return byGithub(given('owner'), signature.repo, annotations);
  if (kind !== 'genericIssuer') return {};
  if (!subject.equal === !subject.urlPrefix) field.at('subject').required('either equal or urlPrefix');
  return subject.urlPrefix
    ? byUrlPrefix(given('issuer'), subject.urlPrefix, annotations)
    : bySubject(given('issuer'), subject.equal ?? '', annotations);
}

function quorumsOf({ apiVersion, allOf = [], anyOf }: Written, root: Field): SignerQuorum[] {
  const signers = (written: Signature[], ...path: string[]): Signer[] =>
    written.map((each, index) => ({ ...signerOf(each, root.at(...path, index)), name: `${path.join('.')}[${index}]` }));
  root.at('apiVersion').oneOf(apiVersion, ['v1']);
  const all = { minimum: allOf.length, signers: signers(allOf, 'allOf') };
  if (!anyOf) {
    if (allOf.length === 0) root.at('allOf').required('allOf or anyOf must list a signature');
    return [all];
  }
  const { minimumMatches: minimum, signatures: listed = [] } = anyOf;
  if (minimum < 1 || minimum > listed.length)
    root.at('anyOf', 'minimumMatches').invalid(minimum, `must be from 1 to the ${listed.length} signatures listed`);
  return [all, { minimum, signers: signers(listed, 'anyOf', 'signatures') }];
}

/** Throws the file's problems, each with its line and field. Every quorum must be met. */
export function parseVerificationConfig(file: string, bytes: Uint8Array): SignerQuorum[] {
  const { documents, problems } = readDocuments(bytes, file);
  const [document, second] = documents;
  if (problems.length > 0) throw new Error(problems.map(formatProblem).join('\n'));
  if (!document || second) throw new Error(`${file} must hold one document, with allOf or anyOf`);
  const root = new Field();
  const written = decode(document.value, root) as Written | undefined;
  const quorums = written ? quorumsOf(written, root) : [];
  if (written && !root.hasErrors()) return quorums;
  throw new Error(root.findings.map((finding) => formatProblem(toProblem(document, finding))).join('\n'));
}

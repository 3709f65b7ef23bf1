// ImageValidatingPolicy, as it is after decoding and defaults.
import type { Path } from '@usher/manifests';
import type { KyvernoResource, NamedExpression, ValidatingSpec } from '../types.ts';

export interface TextOrExpression {
  value?: string;
  expression?: string;
}

export interface Identity {
  issuer?: string;
  issuerRegExp?: string;
  subject?: string;
  subjectRegExp?: string;
  subjectExpression?: string;
}

export interface Cosign {
  key?: { data?: string; expression?: string; hashAlgorithm?: string; kms?: string };
  keyless?: { identities?: Identity[]; roots?: string; additionalExtensions?: object };
  certificate?: { cert?: TextOrExpression; certChain?: TextOrExpression };
  ctlog?: {
    rekorPubKey?: string;
    ctLogPubKey?: string;
    tsaCertChain?: string;
    insecureIgnoreTlog?: boolean;
    insecureIgnoreSCT?: boolean;
  };
  source?: { repository?: string; tagPrefix?: string; PullSecrets?: unknown[] };
  annotations?: Record<string, string>;
  trustedRoot?: TextOrExpression;
  tuf?: object;
}

export interface Attestor {
  name: string;
  cosign?: Cosign;
  notary?: object;
}

export interface ImageFields {
  matchImageReferences?: { glob?: string; expression?: string }[];
  images?: NamedExpression[];
  attestors?: Attestor[];
  attestations?: { name: string; intoto?: { type: string }; referrer?: object }[];
  credentials?: { secrets?: string[]; providers?: string[]; allowInsecureRegistry?: boolean };
}

export interface ImageSpec extends ValidatingSpec, ImageFields {
  validationConfigurations: { mutateDigest: boolean; verifyDigest: boolean; required: boolean };
}

export type ImagePolicy = KyvernoResource<ImageSpec>;

export const isImageKind = (kind: string): boolean => kind.endsWith('ImageValidatingPolicy');

/** The expressions of an attestor, each with its path under `cosign`. */
export function attestorExpressions({ cosign = {} }: Attestor): [Path, string][] {
  const { key, certificate, trustedRoot, keyless } = cosign;
  const all: [Path, string | undefined][] = [
    [['key', 'expression'], key?.expression],
    [['certificate', 'cert', 'expression'], certificate?.cert?.expression],
    [['certificate', 'certChain', 'expression'], certificate?.certChain?.expression],
    [['trustedRoot', 'expression'], trustedRoot?.expression],
    ...(keyless?.identities ?? []).map(({ subjectExpression }, index): [Path, string | undefined] => [
      ['keyless', 'identities', index, 'subjectExpression'],
      subjectExpression,
    ]),
  ];
  return all.filter((each): each is [Path, string] => each[1] !== undefined);
}

/** Those that only this kind has in its own language, each with its path under `spec` and the types it may have. */
export function imageExpressions({ images = [], attestors = [] }: ImageFields): [Path, string, string[]][] {
  return [
    ...images.map(({ expression }, index): [Path, string, string[]] => [
      ['images', index, 'expression'],
      expression,
      ['list(string)', 'list(dyn)', 'dyn'],
    ]),
    ...attestors.flatMap((attestor, index) =>
      attestorExpressions(attestor).map(([path, source]): [Path, string, string[]] => [
        ['attestors', index, 'cosign', ...path],
        source,
        ['string', 'dyn'],
      ]),
    ),
  ];
}

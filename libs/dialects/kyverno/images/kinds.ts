// The fields and rules of ImageValidatingPolicy and NamespacedImageValidatingPolicy.
import { parseImageName } from '@usher/api';
import { messageOf } from '@usher/basics';
import { CelError, compileRegex } from '@usher/cel';
import {
  anyMapping,
  anything,
  boolean,
  ignored,
  inlineStruct,
  list,
  namedExpressions,
  reportCompilation,
  string,
  stringMap,
  strings,
  struct,
  text,
  withDefault,
  type Field,
  type Kind,
} from '@usher/manifests';
import { checkValidatingPolicy, kyvernoKind, policyFields, validationFields } from '../kinds.ts';
import { compileGlob, compileReferenceExpression, registriesIn } from './patterns.ts';
import { imageRefusalOf } from './refusals.ts';
import type { Cosign, Identity, ImageFields, ImagePolicy } from './types.ts';

const textOrExpression = struct({ value: text, expression: text });
const identity = struct({
  issuer: text,
  issuerRegExp: text,
  subject: text,
  subjectRegExp: text,
  subjectExpression: text,
});

const cosign = struct({
  key: struct({ data: text, expression: text, hashAlgorithm: text, kms: text }),
  keyless: struct({ identities: list(identity), roots: text, additionalExtensions: stringMap }),
  certificate: struct({ cert: textOrExpression, certChain: textOrExpression }),
  ctlog: struct({
    // A signature carries its own proof of being in the log, which is never contacted.
    url: ignored(text),
    rekorPubKey: text,
    ctLogPubKey: text,
    tsaCertChain: text,
    insecureIgnoreTlog: boolean,
    insecureIgnoreSCT: boolean,
  }),
  source: struct({ repository: text, tagPrefix: text, PullSecrets: list(anything) }),
  annotations: stringMap,
  trustedRoot: textOrExpression,
  tuf: anyMapping,
});

const on = withDefault(boolean, true);

const fields = {
  ...policyFields(),
  ...validationFields,
  matchImageReferences: list(struct({ glob: text, expression: text })),
  images: namedExpressions,
  attestors: list(struct({ name: string, cosign, notary: anyMapping })),
  attestations: list(struct({ name: string, intoto: struct({ type: string }), referrer: anyMapping })),
  credentials: struct({ secrets: strings, providers: strings, allowInsecureRegistry: boolean }),
  validationConfigurations: inlineStruct({ mutateDigest: on, verifyDigest: on, required: on }),
};

const CREDENTIALS = { hint: 'mount the pull secret, or a credential helper, and give --registry-credentials-file' };

function checkPatterns(patterns: ImageFields['matchImageReferences'] = [], field: Field): void {
  for (const [index, { glob, expression }] of patterns.entries()) {
    if (expression && !glob) {
      reportCompilation(compileReferenceExpression(expression), expression, field.at(index, 'expression'));
    } else if (!glob || expression) field.at(index).required('exactly one of glob and expression');
    else checkGlob(glob, field.at(index, 'glob'));
  }
}

function checkGlob(glob: string, field: Field): void {
  try {
    compileGlob(glob);
  } catch (error) {
    return field.invalid(glob, messageOf(error));
  }
  if (!registriesIn(glob).includes('*')) return;
  const hint = 'begin it with the registry, and refuse other registries with a ValidatingPolicy';
  field.warn('whoever names an image can make Usher contact any host with this pattern', { hint });
}

function checkIdentity(
  { issuer, issuerRegExp, subject, subjectRegExp, subjectExpression }: Identity,
  field: Field,
): void {
  if (!issuer && !issuerRegExp) field.at('issuer').required('issuer or issuerRegExp');
  if (!subject && !subjectRegExp && !subjectExpression) field.at('subject').required('subject or subjectRegExp');
  for (const [name, pattern] of Object.entries({ issuerRegExp, subjectRegExp })) {
    const regex = pattern && compileRegex(pattern);
    if (regex instanceof CelError) field.at(name).invalid(pattern as string, regex.message);
  }
}

function checkCosign({ key, keyless, certificate, source }: Cosign, field: Field): void {
  if ([key, keyless, certificate].filter(Boolean).length !== 1)
    field.required('exactly one of key, keyless and certificate');
  if (key && !key.expression && !/-----BEGIN (?:RSA )?PUBLIC KEY-----/.test(key.data ?? ''))
    field.at('key', 'data').required('a public key in PEM, such as the text of cosign.pub');
  if (key?.hashAlgorithm)
    field.at('key', 'hashAlgorithm').oneOf(key.hashAlgorithm, ['sha224', 'sha256', 'sha384', 'sha512']);
  if (keyless && !keyless.identities)
    field.at('keyless', 'identities').required('anybody can get a certificate, so name whose count');
  keyless?.identities?.forEach((each, index) => checkIdentity(each, field.at('keyless', 'identities', index)));
  const texts = [certificate?.cert, certificate?.certChain].map((each) => each?.value ?? each?.expression);
  if (certificate && !texts.some(Boolean)) field.at('certificate').required('cert or certChain');
  if (source?.repository && !parseImageName(source.repository))
    field.at('source', 'repository').invalid(source.repository, 'not the name of a repository');
  if (source?.PullSecrets) field.at('source', 'PullSecrets').warn('Usher reads no Secret for a registry', CREDENTIALS);
}

function checkImagePolicy(policy: ImagePolicy, root: Field): void {
  checkValidatingPolicy(policy, root);
  const { spec } = policy;
  if (imageRefusalOf(spec)) return;
  const field = root.at('spec');
  checkPatterns(spec.matchImageReferences, field.at('matchImageReferences'));
  for (const key of ['images', 'attestors', 'attestations'] as const) {
    const seen = new Set<string>();
    spec[key]?.forEach(({ name }, index) =>
      name ? field.at(key, index, 'name').unique(name, seen) : field.at(key, index, 'name').required(),
    );
  }
  spec.attestors?.forEach((attestor, index) =>
    checkCosign(attestor.cosign ?? {}, field.at('attestors', index, 'cosign')),
  );
  spec.attestations?.forEach(({ intoto }, index) => {
    if (!intoto?.type) field.at('attestations', index, 'intoto', 'type').required();
  });
  const { secrets, providers, allowInsecureRegistry } = spec.credentials ?? {};
  if (secrets || providers?.some((each) => each !== 'default'))
    field.at('credentials').warn("a policy does not choose the dispatcher's credentials", CREDENTIALS);
  if (allowInsecureRegistry) {
    const hint = 'name the registry with --insecure-registry';
    field.at('credentials', 'allowInsecureRegistry').warn('a policy cannot allow plain HTTP', { hint });
  }
}

export const IMAGE_KINDS: readonly Kind[] = [
  kyvernoKind('ImageValidatingPolicy', fields, checkImagePolicy),
  kyvernoKind('NamespacedImageValidatingPolicy', fields, checkImagePolicy),
];

// The images that a suite states, which stand in for their registries.
import { hash } from 'node:crypto';
import type { OutsidePort } from '@usher/admission';
import { parseImageName, type ImageName, type OutsideQuestion, type Verification } from '@usher/api';
import type { JsonObject } from '@usher/json';

export interface StatedImage {
  image: string;
  /** The names of attestors. `*` is any signer. */
  signedBy?: string[];
  attestations?: { type: string; signedBy: string[]; predicate?: JsonObject }[];
  config?: JsonObject;
}

const repositoryOf = ({ registry, repository }: ImageName): string => `${registry}/${repository}`;

/** A tag gets a digest that is made from its name, so that it is the same in every run. */
const digestOf = (name: ImageName): string =>
  name.digest ?? `sha256:${hash('sha256', `${repositoryOf(name)}:${name.tag ?? 'latest'}`)}`;

function verificationOf(
  stated: StatedImage | undefined,
  digest: string,
  { signer, predicateType }: OutsideQuestion<'signature'>,
): Verification {
  const hasSigned = ({ signedBy = [] }: Pick<StatedImage, 'signedBy'>): boolean =>
    signedBy.some((name) => name === '*' || name === signer.name);
  if (!predicateType) {
    return stated && hasSigned(stated)
      ? { verified: true, digest }
      : { verified: false, digest, cause: 'no signature' };
  }
  const found = stated?.attestations?.find((each) => each.type === predicateType && hasSigned(each));
  if (!found) return { verified: false, digest, cause: `no attestation of type ${predicateType}` };
  const [algorithm = '', hex = ''] = digest.split(':');
  const subject = [{ digest: { [algorithm]: hex } }];
  return { verified: true, digest, statement: { subject, predicateType, predicate: found.predicate ?? {} } };
}

/** An image that is not among them exists, and is unsigned. What they do not say is asked of `otherwise`. */
export function statedImages(images: readonly StatedImage[], otherwise: OutsidePort | undefined): OutsidePort {
  const known = images.map((stated) => ({ stated, name: parseImageName(stated.image) as ImageName }));
  return (question, timeoutMs, context) => {
    if (!('image' in question)) return otherwise?.(question, timeoutMs, context);
    const asked = parseImageName(question.image);
    if (!asked) return { refused: 'that is not a valid name of an image' };
    const isAsked = (name: ImageName): boolean =>
      asked.digest
        ? asked.digest === digestOf(name)
        : (asked.tag ?? 'latest') === (name.tag ?? (name.digest ? undefined : 'latest'));
    const found = known.find(({ name }) => repositoryOf(name) === repositoryOf(asked) && isAsked(name));
    const digest = digestOf(found?.name ?? asked);
    if (question.topic === 'digest') return { answer: digest };
    if (question.topic === 'signature') return { answer: verificationOf(found?.stated, digest, question) };
    const config = question.topic === 'image' && found?.stated.config;
    return config
      ? { answer: { digest, manifestDigest: digest, manifest: {}, config } }
      : otherwise?.(question, timeoutMs, context);
  };
}

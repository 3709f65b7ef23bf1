import type { JsonObject } from '@usher/json';
import { objectsAt, textAt } from '../documents.ts';
import { MIB } from '../http.ts';
import { digestIn, tagOf, type Repository } from '../registry/repository.ts';
import { fromAttestationLayer, fromBundle, fromSignatureLayer, SIGNATURE_PREDICATE } from './formats.ts';
import type { Signature } from './formats.ts';

/** A bill of materials can take megabytes. */
const MAX_SIGNATURE_BYTES = 16 * MIB;

/** For each format. A pipeline that signs on every run leaves many, and the newest are read first. */
const MAX_SIGNATURES = 100;

const BUNDLE = 'application/vnd.dev.sigstore.bundle';

export interface Wanted {
  digest: string;
  predicateType: string;
  tagPrefix: string;
}

/** Fetches one signature, and gives how to read it. Undefined when it turns out to be something else. */
export type Lead = () => Promise<(() => Signature) | undefined>;

/** Each lists the leads of one format. Both count, so a bundle that someone adds hides no older signature. */
export const FORMATS: ((repository: Repository, wanted: Wanted) => Promise<Lead[]>)[] = [bundles, tagged];

async function bundles(repository: Repository, { digest, predicateType }: Wanted): Promise<Lead[]> {
  // Unsigned hints, which only save downloads. Some registries give the configuration's type as the artifact's.
  const mayBeWanted = (described: JsonObject): boolean =>
    (textAt(described, 'annotations', 'dev.sigstore.bundle.predicateType') ?? predicateType) === predicateType &&
    /sigstore\.bundle|oci\.empty|^$/.test(textAt(described, 'artifactType') ?? '');
  return newestFirst((await repository.referrers(digest)).filter(mayBeWanted), async (referrer) => {
    // The fall-back tag still lists a referrer that has been deleted.
    const manifest = (await repository.manifestIfAny(digestIn(referrer)))?.document;
    const [layer] = manifest && mayBeWanted(manifest) ? objectsAt(manifest, 'layers') : [];
    if (!layer || !textAt(layer, 'mediaType')?.startsWith(BUNDLE)) return undefined;
    const blob = await repository.blob(layer, MAX_SIGNATURE_BYTES, 'signature');
    return () => fromBundle(blob);
  });
}

async function tagged(repository: Repository, { digest, predicateType, tagPrefix }: Wanted): Promise<Lead[]> {
  const [suffix, read] =
    predicateType === SIGNATURE_PREDICATE ? ['sig', fromSignatureLayer] : ['att', fromAttestationLayer];
  const manifest = await repository.manifestIfAny(`${tagPrefix}${tagOf(digest)}.${suffix}`);
  const layers = objectsAt(manifest?.document, 'layers').filter(
    (layer) => (textAt(layer, 'annotations', 'predicateType') ?? predicateType) === predicateType,
  );
  return newestFirst(layers, async (layer) => {
    const blob = await repository.blob(layer, MAX_SIGNATURE_BYTES, 'signature');
    return () => read(layer, blob);
  });
}

function newestFirst(descriptors: JsonObject[], follow: (descriptor: JsonObject) => ReturnType<Lead>): Lead[] {
  // The referrers API has no order of its own.
  const created = (each: JsonObject): string => textAt(each, 'annotations', 'org.opencontainers.image.created') ?? '';
  const ordered = descriptors.toReversed().sort((a, b) => created(b).localeCompare(created(a)));
  return ordered.slice(0, MAX_SIGNATURES).map((descriptor) => () => follow(descriptor));
}

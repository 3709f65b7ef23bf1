import { extended, perObject } from '@usher/basics';
import { isJsonObject, type Json, type JsonObject } from '@usher/json';
import { STATIC_SUFFIX } from './configuration.ts';
import type { Document } from './documents/document.ts';
import type { Kind } from './format.ts';
import { formatPath, type Problem } from './problem.ts';
import type { Resource, Tier } from './resources.ts';
import { checkTreatment } from './treatment.ts';
import { string, struct, type Decoder } from './validation/decoders.ts';
import { Field, quote, toProblem } from './validation/field.ts';
import { essentialMetadata, metadata, validateMetadata } from './validation/metadata.ts';
import { didYouMean } from './validation/suggest.ts';

/** The kind that a document claims to be, or undefined after saying why it is none. */
export function findKind(
  value: Json,
  kinds: readonly Kind[],
  root: Field,
  misplaced?: ReadonlyMap<string, string>,
): Kind | undefined {
  if (!isJsonObject(value)) return void root.error('a manifest must be a mapping with apiVersion and kind');
  const { apiVersion = null, kind: name = null } = value;
  if (!name) return void root.at('kind').error("Object 'Kind' is missing");

  const kind = kinds.find((each) => each.kind === name);
  if (!kind) {
    const names = kinds.map((each) => each.kind);
    const word = typeof name === 'string' ? name : '';
    const hint = misplaced?.get(word) ?? didYouMean(word, names) ?? `the supported kinds are ${names.join(', ')}`;
    return void root.at('kind').error(`unsupported resource type ${quote(name)}`, { hint });
  }
  if (apiVersion === kind.apiVersion) return kind;
  // kube-apiserver reads its own kinds from files in one version only.
  if (!kind.plugin && !kind.upgrade && kind.otherVersions?.includes(apiVersion as string)) return kind;
  const message = apiVersion
    ? `unsupported version ${quote(apiVersion)} of ${kind.kind}`
    : "Object 'apiVersion' is missing";
  return void root.at('apiVersion').error(message, { hint: `use ${kind.apiVersion}` });
}

const decoderOf = perObject(({ fields }: Kind): Decoder =>
  struct({ apiVersion: string, kind: string, metadata, ...fields }),
);

/** Decodes strictly, applies the defaults and validates. The result is sound only if `root` has no errors. */
export function decodeResource(value: Json, kind: Kind, root: Field, tier: Tier): Resource {
  const resource = decoderOf(kind)(value, root) as unknown as Resource;
  const { name } = resource.metadata;
  const checked = kind.takesCapitals ? { ...resource.metadata, name: name.toLowerCase() } : resource.metadata;
  validateMetadata(checked, kind.namespaced ?? false, root.at('metadata'));
  if (tier === 'static' && kind.plugin && name && !name.endsWith(STATIC_SUFFIX)) {
    const hint = 'load it with --policies, which takes any name, or add the suffix, as "usher import" does';
    root.at('metadata', 'name').error(`${quote(name)} must have a name ending with "${STATIC_SUFFIX}"`, { hint });
  }
  checkTreatment(resource.metadata, root.at('metadata', 'annotations'));
  kind.validate(resource, root, tier);
  return extended(resource, {
    apiVersion: kind.apiVersion,
    // The same text, but one that compares by identity.
    kind: kind.kind === '*' ? resource.kind : kind.kind,
    metadata: essentialMetadata(resource.metadata),
    ...(tier !== 'static' && { tier }),
  });
}

/** By a document's value, which a ParseCache keeps for one tier. What has a finding is decoded again, to report it. */
const flawless = new WeakMap<JsonObject, { resource: Resource; held: Field['held'] }>();

/** The same resource for the same value, so that whatever was compiled for it can be used again. */
export function decodeOnce(
  { value }: Document,
  kind: Kind,
  root: Field,
  tier: Tier,
  reshape = (written: JsonObject): JsonObject => written,
): Resource {
  const written = value as JsonObject;
  const known = flawless.get(written);
  if (known) return known.resource;
  const resource = decodeResource(reshape(written), kind, root, tier);
  if (root.findings.length === 0) flawless.set(written, { resource, held: root.held });
  return resource;
}

/** Decodes one document on its own, without the rules that relate it to others. */
export function decodeDocument(
  document: Document,
  kinds: readonly Kind[],
  tier: Tier,
): { resource: Resource | undefined; problems: Problem[] } {
  const root = new Field();
  const kind = findKind(document.value, kinds, root);
  const resource = kind && decodeResource(document.value, kind, root, tier);
  const problems = root.findings.map((finding) => toProblem(document, finding));
  return { resource: root.hasErrors() ? undefined : resource, problems };
}

/** The paths of the fields that the kind does not have. */
export function unknownFields(value: Json, kind: Kind): string[] {
  const root = new Field();
  decoderOf(kind)(value, root);
  return root.findings.filter(({ unknown }) => unknown).map(({ path }) => formatPath(path));
}

// A directory under kube-apiserver's strict rules: every document must be a manifest.
import { isJsonObject } from '@usher/json';
import { addManifest, addProblems, report, type Collection } from './collection.ts';
import { STATIC_SUFFIX } from './configuration.ts';
import { decodeOnce, findKind } from './decode.ts';
import { createDocument, type Document } from './documents/document.ts';
import { readDocumentsInSteps } from './documents/read.ts';
import type { FileGroup } from './files.ts';
import { groupOf, type Format, type Kind } from './format.ts';
import { MAX_MANIFESTS_PER_FILE } from './limits.ts';
import type { Steps } from './steps.ts';
import { anything, integer, list, string, struct, text } from './validation/decoders.ts';
import { Field } from './validation/field.ts';

export interface StaticFormats {
  readonly formats: readonly Format[];
  /** The API groups that only `--policies` takes. */
  readonly otherGroups: readonly string[];
}

interface Directory extends StaticFormats {
  readonly collection: Collection;
  readonly plugin: FileGroup['plugin'];
  readonly kinds: readonly Kind[];
  readonly misplaced: ReadonlyMap<string, string>;
}

const decodeList = struct({
  apiVersion: string,
  kind: string,
  metadata: struct({ selfLink: text, resourceVersion: text, continue: text, remainingItemCount: integer(64) }),
  items: list(anything),
});

/** The items of a v1 List or of a supported kind's own list, or undefined for any other document. */
function itemsOf(document: Document, { kinds, collection }: Directory): Document[] | undefined {
  const { value } = document;
  if (!isJsonObject(value) || typeof value.kind !== 'string' || !value.kind.endsWith('List')) return undefined;
  const typed = kinds.find(({ apiVersion, kind }) => value.apiVersion === apiVersion && value.kind === `${kind}List`);
  if (!typed && !(value.apiVersion === 'v1' && value.kind === 'List')) return undefined;

  const root = new Field();
  const items = Array.isArray(value.items) ? value.items : [];
  root.at('items').atMost(MAX_MANIFESTS_PER_FILE, items);
  const isTooLong = root.hasErrors();
  if (!isTooLong) decodeList(value, root);
  report(collection, document, root);
  return (isTooLong ? [] : items).map((item, index) => {
    const child = document.child(['items', index]);
    if (!typed || !isJsonObject(item)) return child;
    return createDocument({ apiVersion: typed.apiVersion, kind: typed.kind, ...item }, child.locate);
  });
}

function kindIn({ value }: Document, { kinds, otherGroups, misplaced }: Directory, root: Field): Kind | undefined {
  if (!isJsonObject(value) || !otherGroups.includes(groupOf(String(value.apiVersion)))) {
    return findKind(value, kinds, root, misplaced);
  }
  const hint = 'load it with --policies';
  return void root.at('kind').error(`unsupported resource type "${String(value.kind)}" in static manifests`, { hint });
}

function addOfKind(document: Document, kind: Kind, root: Field, { plugin, formats, collection }: Directory): void {
  if (plugin && kind.plugin !== plugin) {
    const hint = kind.plugin ? `move it to the directory of ${kind.plugin}` : 'load it with --manifests';
    return root.at('kind').error(`unsupported resource type ${kind.kind} in the directory of ${plugin}`, { hint });
  }
  const format = formats.find(({ kinds }) => kinds.includes(kind));
  addManifest(collection, { resource: decodeOnce(document, kind, root, 'static'), format, document }, root);
}

function* addDocument(document: Document, directory: Directory): Steps<void> {
  yield;
  const items = itemsOf(document, directory);
  for (const item of items ?? []) yield* addDocument(item, directory);
  if (items) return;

  const root = new Field();
  const kind = kindIn(document, directory, root);
  if (kind) addOfKind(document, kind, root, directory);
  const name = kind ? undefined : document.child(['metadata', 'name']).value;
  if (typeof name === 'string') directory.collection.unreadNames.add(name);
  report(directory.collection, document, root);
}

export function* loadStatic({ files, plugin }: FileGroup, known: StaticFormats, collection: Collection): Steps<void> {
  const misplaced = new Map(known.formats.flatMap((format) => Object.entries(format.misplaced ?? {})));
  const directory = { ...known, collection, plugin, misplaced, kinds: known.formats.flatMap(({ kinds }) => kinds) };
  for (const { path, bytes } of files) {
    const { documents, problems, warnings, unparsed } = yield* readDocumentsInSteps(bytes, path, true, {
      cache: collection.cache,
    });
    addProblems(collection, [...problems, ...warnings]);
    for (const [word] of unparsed.join('\n').matchAll(/[\w.-]+/g)) {
      if (word.endsWith(STATIC_SUFFIX)) collection.unreadNames.add(word);
    }
    for (const document of documents) yield* addDocument(document, directory);
  }
}

// Which kinds a template finds under `data.inventory`.
import type { GroupVersionKind } from '@usher/api';
import { isJsonObject, parseJson, type Json } from '@usher/json';
import { apiVersionOf } from '@usher/objects';
import type { Catalog } from '../catalog.ts';
import { kindsOf } from '../match.ts';
import { engineOf, REGO_ENGINE } from '../templates/engine.ts';
import { compilationOf, textsOf } from '../templates/rego-programs.ts';
import type { ApplyTo, SyncedKind, Template } from '../types.ts';

export const SYNC_ANNOTATION = 'metadata.gatekeeper.sh/requires-sync-data';

const isEntry = (entry: Json): boolean =>
  isJsonObject(entry) &&
  [entry.groups, entry.versions, entry.kinds].every(
    (names) => Array.isArray(names) && names.every((name) => typeof name === 'string'),
  );

/** Those that the template's annotation asks for. Undefined if it cannot be read. */
export function declaredKinds({ metadata }: Template): GroupVersionKind[] | undefined {
  // Gatekeeper's library puts quotes around the JSON.
  const text = metadata.annotations?.[SYNC_ANNOTATION]?.trim().replace(/^"|"$/g, '') ?? '[]';
  try {
    const entries = [parseJson(text)].flat(2);
    return entries.every(isEntry) ? kindsOf(entries as ApplyTo[]) : undefined;
  } catch {
    return undefined;
  }
}

/** The apiVersion and kind of each reference to the inventory, as far as they are constants. */
function referencesOf(template: Template): Partial<SyncedKind>[] {
  const engine = engineOf(template);
  if (engine?.name !== REGO_ENGINE || !textsOf(engine.source).some((text) => text.includes('inventory'))) return [];
  return (compilationOf(engine.source).program?.dataReferences ?? []).flatMap(({ path: [root, scope, ...rest] }) => {
    if (root !== 'inventory') return [];
    const [apiVersion, kind] = scope === 'cluster' ? rest : scope === 'namespace' ? rest.slice(1) : [];
    return { apiVersion, kind };
  });
}

/**
 * What is synced, declared or named in full, less what no reference can reach: that need not be watched.
 * Undefined for a template that does not read the inventory.
 */
export function kindsSeenBy(template: Template, { synced }: Catalog): SyncedKind[] | undefined {
  const references = referencesOf(template);
  if (references.length === 0) return undefined;
  const offered = [
    ...[...synced, ...(declaredKinds(template) ?? [])].map((each) => ({
      apiVersion: apiVersionOf(each),
      kind: each.kind,
    })),
    ...references.filter((each): each is SyncedKind => Boolean(each.apiVersion && each.kind)),
  ];
  const reached = offered.filter((each) =>
    references.some(
      ({ apiVersion = each.apiVersion, kind = each.kind }) => apiVersion === each.apiVersion && kind === each.kind,
    ),
  );
  return [...new Map(reached.map((each) => [`${each.apiVersion} ${each.kind}`, each])).values()];
}

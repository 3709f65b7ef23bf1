import { inventoryOf, type Review } from '@usher/admission';
import type { Catalog } from './catalog.ts';
import { InventoryView } from './inventory/view.ts';
import { compileGlobs } from './match.ts';
import type { World } from './subject.ts';

export function worldsOf(catalog: Catalog): (review: Review) => World {
  const isHidden = compileGlobs(catalog.excludedFrom('sync'));
  return (review) => ({
    namespace: (name) => review.lookups.namespace(name),
    inventory: (kinds) =>
      // Templates name alternatives, so a kind that the cluster does not serve is no error.
      new InventoryView(() => kinds.flatMap((kind) => inventoryOf(review).collection(kind) ?? []), isHidden),
  });
}

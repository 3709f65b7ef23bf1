// Lays the registration that Usher wants over the one that a cluster has, and keeps what belongs to others.
import {
  formatSelector,
  requirementsOf,
  type LabelSelector,
  type ObjectMeta,
  type SelectorRequirement,
} from '@usher/api';
import type { ValidatingWebhook } from '@usher/dialects/kubernetes';
import { canonicalJson } from '@usher/json';
import { NAME_LABEL } from './hooks.ts';

/** Tells Usher's own exemption from a provider's once the flags have changed. */
const EXEMPTED = 'usher/exempt-namespaces';

export interface Registration {
  kind: string;
  metadata: ObjectMeta;
  webhooks?: ValidatingWebhook[] | undefined;
}

const exemptionOf = (namespaces: string): string =>
  canonicalJson({ key: NAME_LABEL, operator: 'NotIn', values: namespaces.split(',') });

const listed = (namespaces: readonly string[]): string => [...new Set(namespaces)].sort().join();

/** Providers only exclude. A requirement that selects is somebody's edit. */
function exclusionsIn(selector: LabelSelector | undefined): SelectorRequirement[] {
  return requirementsOf(selector).filter(({ operator }) => operator === 'NotIn' || operator === 'DoesNotExist');
}

function addedTo(
  stored: Registration | undefined,
  webhook: ValidatingWebhook | undefined,
  exempt: readonly string[],
): SelectorRequirement[] {
  const own = [listed(exempt), stored?.metadata.annotations?.[EXEMPTED] ?? ''].map(exemptionOf);
  return exclusionsIn(webhook?.namespaceSelector).filter((each) => !own.includes(canonicalJson(each)));
}

function selectorOf(own: LabelSelector | undefined, added: SelectorRequirement[]): LabelSelector {
  const matchExpressions = [...requirementsOf(own), ...added];
  return matchExpressions.length > 0 ? { matchExpressions } : {};
}

/** `caBundle` is for webhooks that are wanted without one, since an injector may own that field. */
export function adopted(
  wanted: Registration,
  stored: Registration | undefined,
  exempt: readonly string[],
  caBundle: string | undefined,
): Registration {
  const webhooks = wanted.webhooks?.map((webhook) => {
    const old = stored?.webhooks?.find(({ name }) => name === webhook.name);
    const trusted = webhook.clientConfig.caBundle ?? old?.clientConfig.caBundle ?? caBundle;
    return {
      ...webhook,
      clientConfig: { ...webhook.clientConfig, ...(trusted && { caBundle: trusted }) },
      namespaceSelector: selectorOf(webhook.namespaceSelector, addedTo(stored, old, exempt)),
      objectSelector: selectorOf(undefined, exclusionsIn(old?.objectSelector)),
    };
  });
  const annotations = { ...stored?.metadata.annotations, [EXEMPTED]: listed(exempt) };
  return { ...wanted, metadata: { ...wanted.metadata, ...stored?.metadata, annotations }, webhooks };
}

/** A provider may put its requirements first, or sort them. */
export function webhooksKey({ webhooks = [] }: Registration): string {
  const inOrder = (selector: LabelSelector | undefined): string[] =>
    requirementsOf(selector)
      .map((each) => canonicalJson(each))
      .sort();
  return canonicalJson(
    webhooks.map((each) => ({
      ...each,
      namespaceSelector: inOrder(each.namespaceSelector),
      objectSelector: inOrder(each.objectSelector),
    })),
  );
}

/** The namespaces that others have excluded, in words, and the registration as it would be without that. */
export function separateAdditions(
  stored: readonly Registration[],
  exempt: readonly string[],
): { own: Registration[]; additions: string[] } {
  const additions = new Set<string>();
  const own = stored.map((object) => {
    const webhooks = object.webhooks?.map((webhook) => {
      const added = addedTo(object, webhook, exempt);
      for (const each of added) additions.add(formatSelector({ matchExpressions: [each] }));
      const foreign = added.map((each) => canonicalJson(each));
      const matchExpressions = requirementsOf(webhook.namespaceSelector).filter(
        (each) => !foreign.includes(canonicalJson(each)),
      );
      return { ...webhook, namespaceSelector: { matchExpressions } };
    });
    return { ...object, webhooks };
  });
  return { own, additions: [...additions] };
}

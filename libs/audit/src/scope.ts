// Which hooks an audit runs.
import { fullName, type HookDefinition, type HookDescription, type Rule } from '@usher/admission';

type Known = HookDefinition & Partial<HookDescription>;

export const WHO_ASKS = 'it depends on who asks';

const judgesCreation = ({ operations = [] }: Rule): boolean =>
  operations.includes('CREATE') || operations.includes('*');

export function whyPassedOver(hook: Known): string | undefined {
  if (hook.runsIn === 'dispatcher') return 'it is a webhook';
  if (hook.onlyIn === 'admission') return 'it asks to be left out';
  if (hook.hasSideEffects) return 'it has side effects';
  // A mutator that has actions can refuse too, as a Wasm policy does.
  if (hook.phase === 'mutate' && !hook.actions) return 'it only mutates';
  if (!hook.match.resourceRules?.some(judgesCreation)) return 'it has no rule for CREATE';
  return hook.readsRequester ? WHO_ASKS : undefined;
}

export const isBound = ({ bindings }: HookDefinition): boolean => bindings?.length !== 0;

export interface PassedOver {
  name: string;
  reason: string;
}

export function passedOverAmong(hooks: readonly Known[]): PassedOver[] {
  return hooks.filter(isBound).flatMap((hook) => {
    const reason = whyPassedOver(hook);
    return reason ? { name: fullName(hook), reason } : [];
  });
}

/** Whatever these cover is listed and watched. */
export function auditedRules(hooks: readonly Known[]): Rule[] {
  return hooks
    .filter((hook) => isBound(hook) && !whyPassedOver(hook))
    .flatMap(({ match }) => match.resourceRules?.filter(judgesCreation) ?? []);
}

import type { HookActivity, HookDescription } from '@usher/admission';
import type { LoadedHook } from '@usher/fleet';
import { emptyConfiguration, type Configuration } from '@usher/manifests';

/** Each evaluator sends its report every two seconds. These keep a thousand policies' messages under 500 kB. */
const MAX_MESSAGES = 3;
const MAX_MESSAGE_LENGTH = 160;

export interface ActivityTracker {
  of(hook: HookDescription): HookActivity;
  /** Forgets every hook but these, which are now live. */
  keep(hooks: readonly HookDescription[], configuration: Configuration): void;
  report(): LoadedHook[];
}

const keyOf = ({ plugin, tier, configuration = '', name }: HookDescription): string =>
  `${plugin} ${tier} ${configuration} ${name}`;

function excerpt(texts: readonly (string | undefined)[]): Pick<LoadedHook, 'messages' | 'moreMessages'> {
  const all = texts.filter((text): text is string => Boolean(text));
  const cut = (text: string): string =>
    text.length > MAX_MESSAGE_LENGTH ? `${text.slice(0, MAX_MESSAGE_LENGTH)}…` : text;
  return { messages: all.slice(0, MAX_MESSAGES).map(cut), moreMessages: Math.max(0, all.length - MAX_MESSAGES) };
}

function traitsOf({ bindings, tier, failurePolicy }: HookDescription): string[] {
  return [
    ...new Set(bindings?.flatMap(({ validationActions = [] }) => validationActions)),
    ...(bindings?.length === 0 ? ['no binding'] : []),
    ...(tier === 'api' ? ['from the API'] : []),
    ...(failurePolicy === 'Ignore' ? ['fails open'] : []),
  ];
}

/** The messages of each validating policy, as they are written. */
function messagesByPolicy({ validatingPolicies, api }: Configuration): Map<string, (string | undefined)[]> {
  return new Map(
    [...(api?.state === 'loaded' ? api.validatingPolicies : []), ...validatingPolicies].map(({ metadata, spec }) => [
      metadata.name,
      (spec?.validations ?? []).map(
        ({ message, messageExpression, expression }) => message || messageExpression || expression,
      ),
    ]),
  );
}

function authorizersOf({ authorizationPolicies, authorization }: Configuration): LoadedHook[] {
  return [
    ...authorizationPolicies.map(({ metadata, spec }) => ({
      kind: 'AuthorizationPolicy',
      name: metadata.name,
      traits: [spec.decision],
      ...excerpt([spec.reason]),
    })),
    ...(authorization?.authorizers ?? []).map(({ name, webhook }) => ({
      kind: 'AuthorizationWebhook',
      name,
      traits: webhook.failurePolicy === 'Deny' ? [] : ['fails open'],
      ...excerpt([]),
    })),
  ];
}

/** Each hook's counts, for the status page. They outlast a swap that keeps the hook. */
export function trackActivity(): ActivityTracker {
  const byHook = new WeakMap<HookDescription, HookActivity>();
  let live = { hooks: [] as readonly HookDescription[], configuration: emptyConfiguration() };
  let inherited = new Map<string, HookActivity>();

  function of(hook: HookDescription): HookActivity {
    const activity = byHook.get(hook) ??
      inherited.get(keyOf(hook)) ?? { evaluated: 0, denied: 0, timed: 0, seconds: 0 };
    byHook.set(hook, activity);
    return activity;
  }

  return {
    of,
    keep(hooks, configuration) {
      live = { hooks, configuration };
      inherited = new Map(hooks.map((hook) => [keyOf(hook), of(hook)]));
    },
    report() {
      const messages = messagesByPolicy(live.configuration);
      const describe = (hook: HookDescription): LoadedHook => ({
        kind: hook.plugin,
        name: hook.name,
        configuration: hook.configuration,
        problem: hook.problem,
        traits: traitsOf(hook),
        activity: { ...of(hook) },
        ...excerpt((hook.plugin === 'ValidatingAdmissionPolicy' && messages.get(hook.name)) || []),
      });
      return [...live.hooks.map(describe), ...authorizersOf(live.configuration)];
    },
  };
}

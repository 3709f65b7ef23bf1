// How the status lists what is loaded.
import type { HookDescription, OtherRule } from '@usher/admission';
import { otherRulesOf } from '@usher/dialects';
import type { LoadedHook } from '@usher/fleet';
import type { Configuration } from '@usher/manifests';

/** Each evaluator sends its report every two seconds. These keep a thousand policies' messages under 500 kB. */
const MAX_MESSAGES = 3;
const MAX_MESSAGE_LENGTH = 160;

function excerpt(texts: readonly (string | undefined)[]): Pick<LoadedHook, 'messages' | 'moreMessages'> {
  const all = texts.filter((text): text is string => Boolean(text));
  const cut = (text: string): string =>
    text.length > MAX_MESSAGE_LENGTH ? `${text.slice(0, MAX_MESSAGE_LENGTH)}…` : text;
  return { messages: all.slice(0, MAX_MESSAGES).map(cut), moreMessages: Math.max(0, all.length - MAX_MESSAGES) };
}

function traitsOf({ bindings, actions = [], tier, failurePolicy }: HookDescription): string[] {
  return [
    ...new Set(bindings?.flatMap(({ validationActions = [] }) => validationActions) ?? actions),
    ...(bindings?.length === 0 ? ['no binding'] : []),
    ...(tier === 'api' ? ['from the API'] : []),
    ...(failurePolicy === 'Ignore' ? ['fails open'] : []),
  ];
}

export function listedHook(hook: HookDescription): LoadedHook {
  const { plugin: kind, name, configuration, problem, messages = [] } = hook;
  return { kind, name, configuration, problem, traits: traitsOf(hook), ...excerpt(messages) };
}

export function listedRules(configuration: Configuration): LoadedHook[] {
  const authorizers = (configuration.authorization?.authorizers ?? []).map(({ name, webhook }): OtherRule => ({
    kind: 'AuthorizationWebhook',
    name,
    traits: webhook.failurePolicy === 'Deny' ? [] : ['fails open'],
    messages: [],
  }));
  return [...otherRulesOf(configuration), ...authorizers].map(({ kind, name, traits, messages }) => ({
    kind,
    name,
    traits: [...traits],
    ...excerpt(messages),
  }));
}

import { posix } from 'node:path';
import { ADMISSION_API_VERSION } from '@usher/dialects/kubernetes';
import { STATIC_SUFFIX, type Configuration, type NamedExpression, type Rule } from '@usher/manifests';
import { exemptionFields } from './exemptions.ts';
import { hooksOf, type Hook, type Phase } from './hooks.ts';
import { LENIENT_PREFIX, splitRules } from './leniency.ts';
import type { Files, Target } from './target.ts';

/** kube-apiserver's default and its limit. */
const MIN_TIMEOUT_SECONDS = 10;
const MAX_TIMEOUT_SECONDS = 30;
/** For CEL and the bus, so that a slow hook's own timeout and failurePolicy come first. */
const MARGIN_SECONDS = 2;

const PHASES: Phase[] = ['mutate', 'validate'];
const PREFIXES = { mutate: 'Mutating', validate: 'Validating' };

/** Mutators are called in turn, and some of them twice. The validators of one stage are called together. */
function timeoutOf(phase: Phase, hooks: readonly Hook[]): number {
  const longest = (stage: string): number =>
    hooks.reduce((most, { call }) => (call?.stage === stage ? Math.max(most, call.timeoutSeconds) : most), 0);
  const needed =
    phase === 'mutate'
      ? hooks.reduce((sum, { call, reinvoked }) => sum + (call?.timeoutSeconds ?? 0) * (reinvoked ? 2 : 1), 0)
      : longest('sandbox') + longest('dispatcher');
  return Math.min(Math.max(needed + MARGIN_SECONDS, MIN_TIMEOUT_SECONDS), MAX_TIMEOUT_SECONDS);
}

/** No request matches both of a half's webhooks, or it would run that half twice. */
function webhooksFor(phase: Phase, all: readonly Hook[], { endpoint, caBundle, exemptions }: Target): object[] {
  const ofHalf = all.filter((hook) => hook.phase === phase);
  const [closed, open] = [ofHalf.filter((hook) => hook.failsClosed), ofHalf.filter((hook) => !hook.failsClosed)];
  const rulesOf = (hooks: readonly Hook[]): Rule[] => hooks.flatMap((hook) => hook.rules);
  const { strict, lenient, condition } = splitRules(rulesOf(closed), rulesOf(open));
  const path = `/${phase}`;
  const address = 'url' in endpoint ? { url: endpoint.url + path } : { service: { ...endpoint.service, path } };

  function webhook(prefix: string, failurePolicy: string, rules: Rule[], hooks: Hook[], own?: NamedExpression): object {
    const exempting = exemptionFields(exemptions, rules);
    return {
      name: `${prefix}${phase}.usher.internal`,
      clientConfig: { ...address, ...(caBundle && { caBundle }) },
      admissionReviewVersions: ['v1'],
      failurePolicy,
      matchPolicy: ofHalf.some((hook) => hook.matchPolicy === 'Equivalent') ? 'Equivalent' : 'Exact',
      ...(phase === 'mutate' && { reinvocationPolicy: hooks.some((hook) => hook.reinvoked) ? 'IfNeeded' : 'Never' }),
      sideEffects: hooks.some((hook) => hook.hasSideEffects) ? 'NoneOnDryRun' : 'None',
      timeoutSeconds: timeoutOf(phase, hooks),
      rules,
      ...exempting,
      ...(own && { matchConditions: [...(exempting.matchConditions ?? []), own] }),
    };
  }
  return [
    ...(strict.length > 0 ? [webhook('', 'Fail', strict, ofHalf)] : []),
    ...(lenient.length > 0
      ? [webhook(strict.length > 0 ? LENIENT_PREFIX : '', 'Ignore', lenient, open, condition)]
      : []),
  ];
}

function configurationFor(phase: Phase, hooks: readonly Hook[], target: Target): object {
  return {
    apiVersion: ADMISSION_API_VERSION,
    kind: `${PREFIXES[phase]}WebhookConfiguration`,
    metadata: { name: target.name },
    webhooks: webhooksFor(phase, hooks, target),
  };
}

/** In the order of WEBHOOK_CONFIGURATIONS. */
export function configurationsFor(hooks: readonly Hook[], target: Target): object[] {
  return PHASES.map((phase) => configurationFor(phase, hooks, target));
}

export function webhookConfigurations(configuration: Configuration, target: Target): object[] {
  return configurationsFor(hooksOf(configuration), target);
}

/** `directory` is the absolute path at which kube-apiserver will find the files. */
export function staticFiles(configuration: Configuration, target: Target<{ url: string }>, directory: string): Files {
  const apiVersion = 'apiserver.config.k8s.io/v1';
  const hooks = hooksOf(configuration);
  const named = { ...target, name: target.name + STATIC_SUFFIX };
  const folderOf = (phase: Phase): string => `${PREFIXES[phase].toLowerCase()}-webhooks`;
  const plugins = PHASES.map((phase) => ({
    name: `${PREFIXES[phase]}AdmissionWebhook`,
    configuration: {
      apiVersion,
      kind: 'WebhookAdmissionConfiguration',
      staticManifestsDir: posix.join(directory, folderOf(phase)),
    },
  }));
  return {
    'admission-configuration.yaml': [{ apiVersion, kind: 'AdmissionConfiguration', plugins }],
    ...Object.fromEntries(
      PHASES.map((phase) => [`${folderOf(phase)}/${target.name}.yaml`, [configurationFor(phase, hooks, named)]]),
    ),
  };
}

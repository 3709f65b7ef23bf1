import { fullName, type FailurePolicy, type HookDescription } from '@usher/admission';
import type { Configuration } from '@usher/manifests';
import type { Health, Need } from '@usher/service';

function needsOf(hook: HookDescription): Need[] {
  const roles = [hook.runsIn, hook.callsOutside && ('dispatcher' as const)];
  return roles.flatMap((role) => (role ? { role, by: fullName(hook) } : []));
}

/** Tells the status which services the live version needs, and which of its policies do not run. */
export function reportHealth(
  health: Health,
  hooks: readonly HookDescription[],
  { authorization, api }: Configuration,
  whileUnloaded: FailurePolicy | undefined,
): void {
  const authorizers = authorization?.authorizers ?? [];
  health.setNeeds([
    ...hooks.flatMap(needsOf),
    ...authorizers.map(({ name }): Need => ({ role: 'dispatcher', by: `the authorizer ${name}` })),
  ]);
  const effect = whileUnloaded === 'Ignore' ? 'do not run' : 'requests are refused';
  health.set('policy', [
    ...(api?.state === 'unloaded' ? [`the cluster's policies have not loaded, and ${effect}`] : []),
    ...hooks.flatMap((hook) => (hook.problem ? `${fullName(hook)} does not run: ${hook.problem}` : [])),
  ]);
}

// Registries, DNS and servers for the offline commands, which ask them only when told to.
import type { HookDescription, OutsidePort } from '@usher/admission';
import { describeHooks } from '@usher/dialects';
import type { Configuration } from '@usher/manifests';
import type { OutsideSettings } from '@usher/oci';

/** Named as the flags. */
export interface OutsideFlags extends OutsideSettings {
  callRegistries?: boolean;
}

/** Undefined without `--call-registries`. Rejects if a file that the flags name cannot be used. */
export async function openOutside(flags: OutsideFlags, configuration: Configuration): Promise<OutsidePort | undefined> {
  if (!flags.callRegistries) return undefined;
  const { checkSettings, createOutside } = await import('@usher/oci');
  await checkSettings(flags);
  return createOutside(flags).askerFor(describeHooks(configuration).flatMap(({ registries }) => registries ?? []));
}

/** Of a hook that was left out. Any but a webhook was left out for a look-up. */
export const needsRegistries = ({ runsIn }: HookDescription): boolean => runsIn !== 'dispatcher';

/** `asking` are those among `leftOut` that need registries. */
export function leftOutNotes(leftOut: readonly string[], asking: readonly string[]): string[] {
  const webhooks = leftOut.filter((name) => !asking.includes(name));
  return [
    ...(webhooks.length ? [`webhooks left out, since --call-webhooks is not given: ${webhooks.join(', ')}`] : []),
    ...(asking.length ? [`policies left out, since --call-registries is not given: ${asking.join(', ')}`] : []),
  ];
}

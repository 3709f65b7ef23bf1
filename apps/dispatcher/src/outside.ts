import type { AskOutside, OutsideReply } from '@usher/api';
import { messageOf } from '@usher/basics';
import type { Incoming } from '@usher/bus';
import type { OutsideRequest } from '@usher/fleet';
import { checkSettings, createOutside, type OutsideSettings } from '@usher/oci';
import { CommandError, traced, type ServiceContext } from '@usher/service';
import { Counter } from 'prom-client';

export type AnswerOutside = (request: OutsideRequest, incoming: Incoming) => Promise<OutsideReply | { failed: string }>;

/** Gives the answerer of a version, from the registries that its policies name. The cache outlives versions. */
export async function openOutside(
  { registry }: ServiceContext,
  settings: OutsideSettings,
): Promise<(registries: readonly string[]) => AnswerOutside> {
  await checkSettings(settings).catch((cause: unknown) => {
    throw new CommandError(messageOf(cause), 2, { cause });
  });
  const lookups = new Counter({
    name: 'usher_outside_lookups_total',
    help: 'Look-ups of registries, DNS and HTTP that reached this dispatcher.',
    labelNames: ['topic', 'result'],
    registers: [registry],
  });
  const verifications = new Counter({
    name: 'usher_image_verifications_total',
    help: 'Verifications of signatures and attestations that were made, and not answered from the cache.',
    labelNames: ['result'],
    registers: [registry],
  });
  const outside = createOutside({ ...settings, onVerification: (result) => verifications.inc({ result }) });

  return (registries) => {
    const ask: AskOutside = outside.askerFor(registries);
    return async ({ question, timeoutMs }, { headers: parent }) => {
      const span = { parent, kind: 'client', attributes: { 'usher.topic': question.topic } } as const;
      const reply = await traced('look up', span, () => ask(question, timeoutMs)).catch((error: unknown) => ({
        failed: messageOf(error),
      }));
      const result = 'failed' in reply ? 'failed' : 'refused' in reply ? 'refused' : 'answered';
      lookups.inc({ topic: question.topic, result });
      return reply;
    };
  };
}

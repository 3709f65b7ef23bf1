import type { AskOutside, Signer } from '@usher/api';
import { scratch, type Image } from '@usher/testing';
import { join } from 'node:path';
import { createOutside, type OutsideOptions } from '../outside.ts';

export const configFile = (config: object): string => join(scratch({ config: JSON.stringify(config) }), 'config');

/** Never reads the user's own Docker configuration. */
export function asker(registries: string[], options: OutsideOptions = {}): AskOutside {
  return createOutside({ registryCredentialsFile: [configFile({})], ...options }).askerFor(registries);
}

/** `verified`, or why not. */
export async function verdict(image: Image, signer: Signer, predicateType?: string): Promise<string> {
  const question = { topic: 'signature', image: image.name, signer, predicateType } as const;
  const reply = await asker([image.registry.host])(question, 20_000);
  if ('refused' in reply) return `refused: ${reply.refused}`;
  return reply.answer.verified ? 'verified' : reply.answer.cause;
}

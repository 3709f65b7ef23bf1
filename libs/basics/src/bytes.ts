import { hash } from 'node:crypto';

export const digestOf = (bytes: Uint8Array): string => `sha256:${hash('sha256', bytes)}`;

/** Undefined as soon as there is more. */
export async function readUpTo(body: AsyncIterable<Uint8Array>, limit: number): Promise<Buffer | undefined> {
  const chunks: Uint8Array[] = [];
  let length = 0;
  for await (const chunk of body) {
    if ((length += chunk.length) > limit) return undefined;
    chunks.push(chunk);
  }
  return Buffer.concat(chunks);
}

import { randomUUID } from 'node:crypto';
import { headers as createHeaders, type Msg, type NatsConnection } from '@nats-io/transport-node';
import { parseJson, stringifyJson, type Json } from '@usher/json';
import type { Headers } from '../bus.ts';
import { BusError } from '../errors.ts';

/** A 7 MB review can double when it is quoted inside a message, and a mutator may add to it. */
export const MAX_MESSAGE_BYTES = 32 * 1024 * 1024;

/** The server's limit covers headers too, and trace context is well under this. */
const HEADER_ROOM = 4096;

/** Bounds on messages whose last part has not come, since it may never. */
const MAX_UNFINISHED_BYTES = 8 * MAX_MESSAGE_BYTES;
const UNFINISHED_MS = 60_000;

const OWN_PREFIX = 'usher-';
/** On each part of a message that has several: the message's id, the part's offset and the whole size. */
const PART = 'usher-part';

export interface Part {
  readonly data: Uint8Array;
  readonly headers: Headers;
}

export interface Whole {
  readonly data: Uint8Array;
  /** The message that began it, with the sender's headers and reply subject. */
  readonly first: Msg;
}

/** Cuts a value into parts that the server accepts. Most need only one. */
export function split(
  connection: NatsConnection,
  subject: string,
  value: unknown,
  headers: Headers,
): [Part, ...Part[]] {
  const data = Buffer.from(stringifyJson((value ?? null) as Json));
  if (data.length > MAX_MESSAGE_BYTES) {
    throw new BusError(subject, `a message of ${data.length} bytes is over the bus's limit of ${MAX_MESSAGE_BYTES}`);
  }
  const size = Math.max(1024, Math.min(connection.info?.max_payload ?? 0, 1024 * 1024) - HEADER_ROOM);
  if (data.length <= size) return [{ data, headers }];
  const id = randomUUID();
  const partAt = (offset: number): Part => ({
    data: data.subarray(offset, offset + size),
    headers: { ...(offset === 0 && headers), [PART]: `${id} ${offset} ${data.length}` },
  });
  return [
    partAt(0),
    ...Array.from({ length: Math.ceil(data.length / size) - 1 }, (_, index) => partAt((index + 1) * size)),
  ];
}

export function send(connection: NatsConnection, subject: string, { data, headers }: Part, reply?: string): void {
  const entries = Object.entries(headers);
  const encoded = entries.length ? createHeaders() : undefined;
  for (const [name, value] of entries) encoded?.set(name, value);
  connection.publish(subject, data, { headers: encoded, reply });
}

export function decode({ data }: Whole): unknown {
  return parseJson(Buffer.from(data.buffer, data.byteOffset, data.length).toString());
}

/** The sender's headers, without the bus's own. */
export function headersOf({ headers }: Msg): Headers {
  const names = headers?.keys().filter((name) => !name.startsWith(OWN_PREFIX)) ?? [];
  return Object.fromEntries(names.map((name) => [name, headers?.get(name) ?? '']));
}

interface Unfinished {
  readonly first: Msg;
  readonly pieces: Uint8Array[];
  readonly since: number;
  received: number;
}

/** Gives the whole message with its last part. One sender's parts arrive in order, so a gap means a lost message. */
export function createAssembler(): (message: Msg) => Whole | undefined {
  const unfinished = new Map<string, Unfinished>();
  let heldBytes = 0;

  function drop(id: string): void {
    heldBytes -= unfinished.get(id)?.received ?? 0;
    unfinished.delete(id);
  }

  return (message) => {
    const part = message.headers?.get(PART);
    if (!part) return { data: message.data, first: message };
    for (const [id, { since }] of unfinished) {
      if (heldBytes <= MAX_UNFINISHED_BYTES && performance.now() - since < UNFINISHED_MS) break;
      drop(id);
    }
    const [id = '', offset, total] = part.split(' ');
    if (offset === '0' && !unfinished.has(id)) {
      unfinished.set(id, { first: message, pieces: [], since: performance.now(), received: 0 });
    }
    const whole = unfinished.get(id);
    if (!whole || whole.received !== Number(offset) || !(Number(total) <= MAX_MESSAGE_BYTES)) return void drop(id);
    whole.pieces.push(message.data);
    whole.received += message.data.length;
    heldBytes += message.data.length;
    if (whole.received < Number(total)) return undefined;
    drop(id);
    return { data: Buffer.concat(whole.pieces), first: whole.first };
  };
}

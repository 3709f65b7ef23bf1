import { setTimeout as sleep } from 'node:timers/promises';
import type { Msg, NatsConnection, Subscription } from '@nats-io/transport-node';
import type { Unsubscribe } from '../bus.ts';
import { messageOf } from '@usher/basics';
import { connectionOptions, serverNames, type NatsOptions } from './options.ts';
import { connect } from './transport.ts';

/** Plus up to as much again at random, so that a fleet does not return all at once. */
const RECONNECT_MS = 250;
const FLUSH_TIMEOUT_MS = 2000;

interface Interest {
  readonly subject: string;
  readonly queue: string | undefined;
  readonly receive: (message: Msg) => void;
  subscription?: Subscription;
}

export interface LinkSubscription {
  unsubscribe(): void;
  /** Unsubscribes, but still takes what the server has already sent. */
  drain(): Promise<void>;
}

/** A connection to NATS that is made again whenever it ends, and subscriptions that outlast it. */
export class Link {
  connection: NatsConnection | undefined;

  readonly #options: NatsOptions;
  readonly #interests = new Set<Interest>();
  readonly #listeners = new Set<(connected: boolean) => void>();
  readonly #closing = new AbortController();

  constructor(options: NatsOptions) {
    this.#options = options;
  }

  async open(): Promise<void> {
    // Mistakes in the flags are reported at once. Only what may pass is retried.
    const first = connectionOptions(this.#options);
    if (!this.#options.failFast) return void this.#keepConnected();
    const connection = await connect(first).catch((cause: unknown) => {
      throw new Error(`cannot connect to NATS at ${serverNames(this.#options)}: ${messageOf(cause)}`, { cause });
    });
    void this.#use(connection);
  }

  onChange(listener: (connected: boolean) => void): Unsubscribe {
    this.#listeners.add(listener);
    return () => void this.#listeners.delete(listener);
  }

  subscribe(subject: string, receive: (message: Msg) => void, queue?: string): LinkSubscription {
    const interest: Interest = { subject, queue, receive };
    this.#interests.add(interest);
    if (this.connection) this.#attach(this.connection, interest);
    return {
      unsubscribe: () => {
        this.#interests.delete(interest);
        interest.subscription?.unsubscribe();
      },
      drain: async () => {
        this.#interests.delete(interest);
        await bounded(interest.subscription?.drain());
      },
    };
  }

  async close(): Promise<void> {
    this.#closing.abort();
    await bounded(this.connection?.flush());
    await bounded(this.connection?.close());
    this.connection = undefined;
  }

  async #keepConnected(): Promise<void> {
    const { signal } = this.#closing;
    const servers = serverNames(this.#options);
    let lastError: string | undefined;
    while (!signal.aborted) {
      try {
        const connection = await connect(connectionOptions(this.#options));
        if (signal.aborted) return await connection.close();
        lastError = undefined;
        this.#options.log?.info({ servers }, 'connected to NATS');
        const cause = await this.#use(connection);
        if (!signal.aborted) this.#options.log?.warn({ servers, error: cause?.message }, 'lost the connection to NATS');
      } catch (cause) {
        const error = messageOf(cause);
        if (error !== lastError) this.#options.log?.warn({ servers, error }, 'cannot connect to NATS; still trying');
        lastError = error;
      }
      await sleep(RECONNECT_MS * (1 + Math.random()), undefined, { signal }).catch(() => undefined);
    }
  }

  /** Resolves when the connection ends. */
  async #use(connection: NatsConnection): Promise<Error | undefined> {
    for (const interest of this.#interests) this.#attach(connection, interest);
    void this.#logErrors(connection);
    this.#set(connection);
    const cause = await connection.closed();
    this.#set(undefined);
    return cause ?? undefined;
  }

  #set(connection: NatsConnection | undefined): void {
    this.connection = connection;
    for (const listener of [...this.#listeners]) listener(connection !== undefined);
  }

  #attach(connection: NatsConnection, interest: Interest): void {
    const { subject, queue, receive } = interest;
    if (connection.isClosed()) return;
    interest.subscription = connection.subscribe(subject, {
      queue,
      callback: (error, message) => {
        // The client stops reading from its socket for good if a callback throws.
        try {
          if (!error) receive(message);
        } catch (cause) {
          this.#options.log?.warn({ subject, error: messageOf(cause) }, 'dropped a message');
        }
      },
    });
  }

  /** A refused permission is the usual one, and would otherwise show only as silence. */
  async #logErrors(connection: NatsConnection): Promise<void> {
    let last: string | undefined;
    for await (const status of connection.status()) {
      if (status.type !== 'error' || status.error.message === last) continue;
      last = status.error.message;
      this.#options.log?.warn({ error: last }, 'NATS reported an error');
    }
  }
}

/** Shutdown must not hang on a server that has stopped answering. */
async function bounded(work: Promise<unknown> | undefined): Promise<void> {
  await Promise.race([work?.catch(() => undefined), sleep(FLUSH_TIMEOUT_MS, undefined, { ref: false })]);
}

import type { Bus } from '../bus.ts';
import { messageOf } from '@usher/basics';
import { createCaller, serveCall } from './calls.ts';
import { Link } from './link.ts';
import type { NatsOptions } from './options.ts';
import { createAssembler, decode, headersOf, send, split } from './parts.ts';
import { createStores } from './stores.ts';

export async function createNatsBus(options: NatsOptions): Promise<Bus> {
  const link = new Link(options);
  const request = createCaller(link, options.role);
  const stores = createStores(link, options);
  await link.open();

  return {
    get connected() {
      return link.connection !== undefined;
    },
    onConnectionChange: (listener) => link.onChange(listener),

    publish({ subject }, message, headers = {}) {
      const { connection } = link;
      if (!connection || connection.isClosed()) return;
      try {
        for (const part of split(connection, subject, message, headers)) send(connection, subject, part);
      } catch (error) {
        options.log?.warn({ subject, error: messageOf(error) }, 'dropped a message');
      }
    },

    subscribe({ subject }, listener) {
      const assemble = createAssembler();
      return link.subscribe(subject, (message) => {
        const whole = assemble(message);
        if (whole) listener(decode(whole) as never, headersOf(whole.first));
      }).unsubscribe;
    },

    request,
    serve: ({ subject }, handler) => serveCall(link, subject, handler),
    ...stores,
    close: () => link.close(),
  };
}

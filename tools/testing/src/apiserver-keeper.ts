import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import type { ApiServer } from './apiserver.ts';

/** Vitest's global setup. Its process outlives the workers, so it owns the server of `sharedApiServer`. */
export default async function setup(): Promise<() => Promise<void>> {
  let shared: Promise<ApiServer> | undefined;
  const keeper = createServer((_request, response) => {
    shared ??= import('./apiserver.ts').then((it) => it.startApiServer({ args: ['--authorization-mode=RBAC'] }));
    shared.then(
      ({ url, ca, users }) => response.end(JSON.stringify({ url, ca, users })),
      (error: unknown) => response.writeHead(500).end(String(error)),
    );
  });
  await once(keeper.listen(0, '127.0.0.1'), 'listening');
  process.env['USHER_APISERVER_KEEPER'] = `http://127.0.0.1:${(keeper.address() as AddressInfo).port}`;
  return async () => {
    keeper.close().closeAllConnections();
    // The tests that asked have reported a failure to start.
    await (await shared?.catch(() => undefined))?.stop();
  };
}

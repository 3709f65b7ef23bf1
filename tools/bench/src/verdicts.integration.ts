import { makeCertificates } from '@usher/testing';
import { expect, test } from 'vitest';
import { send } from './load.ts';
import { WrongVerdict } from './section.ts';
import { judgedLoad, reviewLoad, startBareServer, startOpa } from './servers.ts';

test('a server that allows the bad Pod is not timed, and OPA is', async () => {
  const tls = await makeCertificates();
  await expect(judgedLoad('bare', await startBareServer(tls))).rejects.toThrow(WrongVerdict);
  await expect(judgedLoad('OPA', await startOpa(tls))).resolves.toMatchObject({ expected: '"allowed":true' });
});

test('a wrong answer under load ends the run', async () => {
  const load = { ...(await reviewLoad('bare', await startBareServer(await makeCertificates()))), connections: 1 };
  expect((await send(load, 2)).requests).toBeGreaterThan(0);
  await expect(send({ ...load, expected: '"allowed":false' }, 2)).rejects.toThrow(WrongVerdict);
});

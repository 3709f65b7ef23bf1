import { connect } from 'node:net';
import { podRequest, startUsher, until } from '@usher/testing';
import { expect, test } from 'vitest';
import { accessReview } from './test-support/authorization.ts';
import { manifestFolder, startHook } from './test-support/fleet.ts';

const ROOM = 4;

test('a slow webhook leaves /authorize its room, and pipelined reviews give up theirs with a hang-up', async () => {
  let calls = 0;
  await using hook = await startHook(() => new Promise(() => void calls++));
  const files = manifestFolder(1, { ...hook, timeoutSeconds: 30 });
  await using usher = await startUsher(['serve', '--manifests', files.path, '--max-requests-in-flight', `${ROOM}`]);
  const body = JSON.stringify({ apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview', request: podRequest() });
  async function fill() {
    const wanted = calls + ROOM;
    const socket = connect(Number(new URL(usher.url).port), '127.0.0.1').on('error', () => undefined);
    socket.write(
      `POST /validate HTTP/1.1\r\nhost: usher\r\ncontent-length: ${body.length}\r\n\r\n${body}`.repeat(ROOM),
    );
    await until(() => calls === wanted, 10_000);
    return socket;
  }
  const statusOfAdmission = async () => (await usher.review('/mutate', podRequest())).status;
  const socket = await fill();
  expect(await statusOfAdmission()).toBe(429);
  const question = accessReview({ user: 'bob', nonResourceAttributes: { path: '/', verb: 'get' } });
  expect.soft((await usher.call('/authorize', question)).status).toBe(200);

  socket.destroy();
  await until(async () => (await statusOfAdmission()) === 200);
  // All the places are free again only if as many reviews reach the webhook.
  await fill();
  expect(await statusOfAdmission()).toBe(429);
});

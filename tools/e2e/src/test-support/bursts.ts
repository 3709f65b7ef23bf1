import { connect, type Socket } from 'node:net';
import type { Usher } from '@usher/testing';
import { editionsIn, requestFor } from './fleet.ts';
import type { Observation, Probe } from './swap-checker.ts';

function onTheWire(probe: Probe): string {
  const body = JSON.stringify({
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    request: requestFor(probe),
  });
  const head = `POST /admit HTTP/1.1\r\nhost: 127.0.0.1\r\ncontent-type: application/json\r\ncontent-length: ${body.length}`;
  return `${head}\r\n\r\n${body}`;
}

/**
 * Sends the probes together on one connection, each time it is called. A general HTTP client would cost the test
 * more than a review costs the evaluator.
 */
export function burstsTo(evaluator: string, probes: readonly Probe[]) {
  const requests = Buffer.from(probes.map(onTheWire).join(''));
  let socket: Socket | undefined;

  function send({ url }: Usher): Promise<Observation[]> {
    if (!socket?.writable)
      socket = connect(Number(new URL(url).port), '127.0.0.1')
        .on('error', () => {})
        .setEncoding('latin1')
        .unref();
    const [connection, sentAt, observations] = [socket, performance.now(), [] as Observation[]];
    const note = (answer: Partial<Observation>) =>
      observations.push({
        evaluator,
        probe: probes[observations.length]!,
        sentAt,
        answeredAt: performance.now(),
        status: 0,
        ...answer,
      });

    return new Promise((resolve) => {
      let text = '';
      function read(more: string) {
        text += more;
        for (let cut; (cut = text.indexOf('\r\n\r\n')) >= 0;) {
          const head = text.slice(0, cut);
          const end = cut + 4 + Number(/content-length: (\d+)/i.exec(head)?.[1]);
          if (text.length < end) return;
          const [status, body] = [Number(head.slice(9, 12)), text.slice(cut + 4, end)];
          const allowed = status === 200 ? JSON.parse(body).response.allowed : undefined;
          note({ status, allowed, version: /usher-config-version: (\S+)/i.exec(head)?.[1], ...editionsIn(body) });
          text = text.slice(end);
        }
        if (observations.length === probes.length) finish();
      }
      function finish() {
        while (observations.length < probes.length) note({});
        connection.off('data', read).off('close', finish);
        resolve(observations);
      }
      connection.on('data', read).on('close', finish).write(requests);
    });
  }
  return send;
}

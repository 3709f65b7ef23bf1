// The commands that the console offers, since it changes nothing itself.
import { server } from './session.ts';

/** A name must stay one word in the reader's shell, whatever it holds. */
const quoted = (word: string): string =>
  /^[\w@%+=:,./-]+$/.test(word) ? word : `'${word.replace(/\p{Cc}/gu, '\ufffd').replaceAll("'", "'\\''")}'`;

function urlFlags(needsToken: boolean): string[] {
  return [
    ...['--url', location.origin + location.pathname.replace(/\/$/, '')],
    ...(location.protocol === 'https:' ? ['--ca-file', 'ca.crt'] : []),
    ...(needsToken ? ['--token-file', 'token'] : []),
  ];
}

export const reading = (...words: string[]): string =>
  ['usher', ...words, ...urlFlags(server.needsToken)].map(quoted).join(' ');

/** A fleet takes changes only over NATS, signed. */
export function changing(...words: string[]): string {
  const flags = server.isServe
    ? urlFlags(true)
    : ['--nats-url', 'nats://HOST:4222', '--signing-key-file', 'signing.key'];
  return ['usher', ...words, ...flags].map(quoted).join(' ');
}

export const CHANGE_CAVEAT: string =
  server.isServe && !server.needsToken ? ' It needs a server that was started with --operator-token-file.' : '';

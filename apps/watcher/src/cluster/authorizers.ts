import { readFile } from 'node:fs/promises';
import { messageOf } from '@usher/basics';
import type { Configuration } from '@usher/manifests';
import { whyStale } from '@usher/registration';
import type { Health } from '@usher/service';

const POLL_MS = 3000;

/** Reports an AuthorizationConfiguration that was printed for other rules than the live ones. */
export function watchAuthorizers(
  health: Health,
  { authorizationRegistration: file, registrationName }: { authorizationRegistration?: string; registrationName: string },
): { setLive(configuration: Configuration): void; stop(): void } {
  let live: Configuration | undefined;
  let checked: string | undefined;

  async function check(path: string): Promise<void> {
    const text = await readFile(path, 'utf8');
    if (!live || text === checked) return;
    checked = text;
    const reason = whyStale(text, live, registrationName);
    health.set('stale-authorization', reason && `${path} ${reason}: print it again with "usher registration authorization"`);
  }

  function poll(): void {
    if (!file) return;
    check(file).catch((error: unknown) => {
      checked = undefined;
      health.set('stale-authorization', `cannot read ${file}: ${messageOf(error)}`);
    });
  }

  const timer = file ? setInterval(poll, POLL_MS) : undefined;
  return {
    setLive(configuration) {
      [live, checked] = [configuration, undefined];
      poll();
    },
    stop: () => clearInterval(timer),
  };
}

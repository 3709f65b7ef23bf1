import { createStore, type Store } from './store.ts';

const KEY = 'usher-token';

/** What the server says of itself in the page. */
export const server: { isServe: boolean; needsToken: boolean } = {
  isServe: document.body.dataset['shape'] === 'serve',
  needsToken: document.body.dataset['token'] === 'needed',
};

export interface Session {
  readonly token?: string | undefined;
  /** Whether to ask for a token, and why. */
  readonly locked?: 'missing' | 'wrong' | undefined;
}

/** The token lasts as long as the tab, and travels only in a header. */
const saved = server.needsToken ? (sessionStorage.getItem(KEY) ?? undefined) : undefined;
export const session: Store<Session> = createStore<Session>({
  token: saved,
  locked: server.needsToken && !saved ? 'missing' : undefined,
});

export function lock(reason: 'missing' | 'wrong'): void {
  sessionStorage.removeItem(KEY);
  session.set({ locked: reason });
}

export function unlock(token: string): void {
  if (!/^[!-~]+$/.test(token)) return lock('wrong');
  sessionStorage.setItem(KEY, token);
  session.set({ token });
}

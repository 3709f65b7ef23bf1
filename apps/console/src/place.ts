// Where the reader is. It lives in the URL's fragment, so that it can be shared, and works under any proxy's path.
import { createStore, type Store } from './store.ts';

export type Parameters = Readonly<Record<string, string | number | undefined>>;

export interface Place {
  readonly view: string;
  readonly query: Readonly<Record<string, string | undefined>>;
}

export function withQuery(path: string, query: Parameters = {}): string {
  const given = Object.entries(query).flatMap(([name, value]) => (value ? [[name, String(value)]] : []));
  return given.length > 0 ? `${path}?${new URLSearchParams(given)}` : path;
}

export const linkTo = (view: string, query?: Parameters): string => withQuery(`#/${view}`, query);

function read(): Place {
  const [, view = '', query] = /^#\/?([^?]*)\??(.*)$/.exec(location.hash) ?? [];
  return { view, query: Object.fromEntries(new URLSearchParams(query)) };
}

export const place: Store<Place> = createStore(read());
addEventListener('hashchange', () => place.set(read()));

/** The same view with other parameters, from its first page unless they name one. */
export function linkHere(changes: Parameters): string {
  const { view, query } = place.get();
  return linkTo(view, { ...query, offset: undefined, before: undefined, ...changes });
}

/** Typing in a filter leaves no trail for the back button. */
export function refine(changes: Parameters): void {
  history.replaceState(null, '', linkHere(changes));
  place.set(read());
}

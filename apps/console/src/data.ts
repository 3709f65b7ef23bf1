import { useEffect, useState } from 'preact/hooks';
import { withQuery, type Parameters } from './place.ts';
import { lock, session } from './session.ts';

export interface Failure {
  /** 0 when there was no answer. */
  readonly status: number;
  readonly message: string;
}

export interface Fetched<Value> {
  /** Outlasts a failure to fetch it again, and a change of its parameters until the new answer comes. */
  readonly value?: Value | undefined;
  /** When the value arrived. */
  readonly at?: number | undefined;
  readonly failure?: Failure | undefined;
  /** Whether it is meant to stay as it is. */
  readonly isHeld?: boolean;
}

const POLL_MS = 2000;
const TIMEOUT_MS = 8000;

/** These would let a name turn the text around it about. */
const BIDI_CONTROLS = /[\u202a-\u202e\u2066-\u2069]/g;

async function ask(url: string, signal: AbortSignal): Promise<Fetched<unknown>> {
  const { token } = session.get();
  try {
    const response = await fetch(url, {
      headers: token ? { authorization: `Bearer ${token}` } : {},
      signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]),
    });
    const body = JSON.parse((await response.text()).replace(BIDI_CONTROLS, '\ufffd')) as { message?: string };
    if (response.status === 401) lock(token ? 'wrong' : 'missing');
    if (response.ok) return { value: body, at: Date.now() };
    return { failure: { status: response.status, message: body.message ?? response.statusText } };
  } catch {
    return { failure: { status: 0, message: 'Usher does not answer' } };
  }
}

/** Follows a route while the tab is visible. With `isHeld`, it keeps the answer that it has for these parameters. */
export function useData<Value>(path: string | undefined, query?: Parameters, isHeld = false): Fetched<Value> {
  const url = path && withQuery(path, query);
  const [state, setState] = useState<Fetched<Value> & { url?: string }>({});
  const isDone = isHeld && state.url === url && state.value !== undefined;

  useEffect(() => {
    if (!url) return setState({});
    if (isDone) return;
    const leaving = new AbortController();
    let timer: ReturnType<typeof setTimeout> | undefined;
    async function poll(isWanted: boolean): Promise<void> {
      const next = isWanted ? ((await ask(url as string, leaving.signal)) as Fetched<Value>) : undefined;
      if (leaving.signal.aborted) return;
      const isOutage = next?.failure && (next.failure.status === 0 || next.failure.status >= 500);
      if (next) setState((last) => ({ ...(isOutage && last.url === url && last), ...next, url }));
      timer = setTimeout(() => void poll(!document.hidden), next ? POLL_MS : 200);
    }
    void poll(true);
    return () => {
      leaving.abort();
      clearTimeout(timer);
    };
  }, [url, isDone]);

  return { ...state, isHeld };
}

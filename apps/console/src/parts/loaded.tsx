import type { FleetStatus } from '@usher/fleet';
import type { ComponentChildren, VNode } from 'preact';
import { useRef } from 'preact/hooks';
import type { Failure, Fetched } from '../data.ts';
import { clock } from '../store.ts';
import { sentence } from '../words.ts';
import { Callout } from './layout.tsx';
import { Ago } from './marks.tsx';

/** Several polls, so that one slow answer raises no alarm. */
const CURRENT_MS = 7000;

const needsTokenFlag = ({ message }: Failure): boolean => message.includes('--operator-token-file');

function remedyFor(failure: Failure): string {
  if (needsTokenFlag(failure)) return 'Start the server with that flag, and this page will ask for the token.';
  if (failure.status === 0) return 'Check that the server and any port-forward still run. This page keeps trying.';
  return failure.status === 400 ? 'Change the filters.' : 'This page keeps trying.';
}

/** Says how old data is, once it is not current. */
export function Age({ of: { at, failure, isHeld } }: { of: Fetched<unknown> }): VNode | null {
  const now = clock.use();
  if (at === undefined || (!failure && (isHeld || now - at < CURRENT_MS))) return null;
  return (
    <p class="age">
      Not current: this is from <Ago time={at} />. {failure ? sentence(failure.message) : 'Waiting for Usher.'}
    </p>
  );
}

/** Without NATS, an aggregator still answers every route, from what it last heard. */
export function Outage({ fleet: { value, at } }: { fleet: Fetched<FleetStatus> }): VNode | null {
  const heardAt = useRef<number>(undefined);
  if (!value?.problems.some(({ kind }) => kind === 'nats')) return ((heardAt.current = at), null);
  return (
    <p class="age">
      Not current: this server last heard the fleet{' '}
      {heardAt.current ? <Ago time={heardAt.current} /> : 'before this page was opened'}.
    </p>
  );
}

interface LoadedProps<Value> {
  from: Fetched<Value>;
  /** What to show when the route has nothing, with its reason. */
  absent?(reason: string): ComponentChildren;
  children(value: Value): ComponentChildren;
}

/** Shows a route's answer, or why there is none. */
export function Loaded<Value>({ from, absent, children }: LoadedProps<Value>): VNode {
  const { value, failure } = from;
  if (value !== undefined) {
    return (
      <div class={failure ? 'stack outdated' : 'stack'}>
        <Age of={from} />
        {children(value)}
      </div>
    );
  }
  if (!failure) {
    return (
      <p class="card empty quiet" role="status">
        Loading…
      </p>
    );
  }
  if (absent && failure.status === 404 && !needsTokenFlag(failure)) return <>{absent(sentence(failure.message))}</>;
  return (
    <Callout tone={failure.status === 404 ? 'info' : 'bad'} title={sentence(failure.message)}>
      <p>{remedyFor(failure)}</p>
    </Callout>
  );
}

import type { VNode } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import { Callout } from '../parts/layout.tsx';
import { unlock } from '../session.ts';

export function SignIn({ wasWrong }: { wasWrong: boolean }): VNode {
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => input.current?.focus(), []);
  function submit(event: Event): void {
    event.preventDefault();
    unlock(input.current?.value.trim() ?? '');
  }
  return (
    <main class="sign-in">
      <form class="card padded stack close" onSubmit={submit}>
        <h1>Usher needs the operator token</h1>
        <p class="quiet">It is in the server's --operator-token-file. This tab keeps it until you close it.</p>
        <div role="alert">{wasWrong && <Callout tone="bad" title="That token is wrong, or has been replaced." />}</div>
        <label>
          Token
          <input ref={input} type="password" autocomplete="off" required />
        </label>
        <button class="primary">Open the console</button>
      </form>
    </main>
  );
}

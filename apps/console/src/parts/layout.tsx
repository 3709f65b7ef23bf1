import type { ComponentChildren, VNode } from 'preact';
import { useState } from 'preact/hooks';
import { Icon, type Tone } from './marks.tsx';

interface Parent {
  children?: ComponentChildren;
}

export function Heading({ title, back, children }: Parent & { title: string; back?: [string, string] }): VNode {
  return (
    <div class="heading">
      {back && <a href={back[1]}>← {back[0]}</a>}
      <h1 tabIndex={-1}>{title}</h1>
      {children && <p class="quiet">{children}</p>}
    </div>
  );
}

export function Section({ title, aside, children }: Parent & { title: string; aside?: ComponentChildren }): VNode {
  return (
    <section>
      <div class="section-head">
        <h2>{title}</h2>
        {aside && <span class="quiet">{aside}</span>}
      </div>
      {children}
    </section>
  );
}

export function Callout({ tone, title, children }: Parent & { tone: Tone; title: ComponentChildren }): VNode {
  return (
    <div class={`callout ${tone}`}>
      <Icon shape={tone} />
      <div>
        <strong>{title}</strong>
        {children}
      </div>
    </div>
  );
}

export function Empty({ title, children }: Parent & { title: string }): VNode {
  return (
    <div class="card empty">
      <strong>{title}</strong>
      {children}
    </div>
  );
}

export type Fact = readonly [name: string, value: ComponentChildren, note?: ComponentChildren] | false | undefined | '';

/** Names and values. Those without a value are left out. */
export function Facts({ look, facts }: { look: 'tiles' | 'facts'; facts: readonly Fact[] }): VNode {
  return (
    <dl class={look}>
      {facts.map(
        (fact) =>
          fact &&
          (fact[1] || fact[1] === 0) && (
            <div key={fact[0]}>
              <dt>{fact[0]}</dt>
              <dd>{fact[1]}</dd>
              {fact[2] && <dd class="quiet">{fact[2]}</dd>}
            </div>
          ),
      )}
    </dl>
  );
}

export function Command({ text }: { text: string }): VNode {
  const [copied, setCopied] = useState<string>();
  async function copy({ currentTarget }: MouseEvent): Promise<void> {
    const code = (currentTarget as Element).previousElementSibling as Element;
    try {
      await navigator.clipboard.writeText(text);
      setCopied(text);
    } catch {
      // A page on plain HTTP has no clipboard.
      getSelection()?.selectAllChildren(code);
    }
  }
  return (
    <div class="command">
      <code>{text.split(/( )/).map((word) => (word.startsWith('--') ? <span>{word}</span> : word))}</code>
      <button type="button" onClick={(event) => void copy(event)} onBlur={() => setCopied(undefined)}>
        {copied === text ? 'Copied' : 'Copy'}
      </button>
    </div>
  );
}

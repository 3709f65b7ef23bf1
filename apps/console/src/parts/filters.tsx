// Controls whose values are the parameters of the URL.
import type { ComponentChildren, VNode } from 'preact';
import { place, refine } from '../place.ts';

interface Control {
  name: string;
  label: string;
}

export const Filters = ({ children }: { children: ComponentChildren }): VNode => (
  <div class="filters" role="search">
    {children}
  </div>
);

export function TextFilter({ name, label, hint, wide }: Control & { hint?: string; wide?: boolean }): VNode {
  return (
    <label class={wide ? 'wide' : ''}>
      {label}
      <input
        type="search"
        autocomplete="off"
        autocapitalize="off"
        spellcheck={false}
        placeholder={hint}
        value={place.use().query[name] ?? ''}
        onInput={({ currentTarget }) => refine({ [name]: currentTarget.value })}
      />
    </label>
  );
}

export type Choice = readonly [value: string, text: string];

export function ChoiceFilter({
  name,
  label,
  choices,
  fallback = '',
}: Control & { choices: readonly Choice[]; fallback?: string }): VNode {
  const value = place.use().query[name] ?? fallback;
  const all = choices.some(([each]) => each === value) ? choices : [...choices, [value, value] as const];
  return (
    <label>
      {label}
      <select value={value} onChange={({ currentTarget }) => refine({ [name]: currentTarget.value })}>
        {all.map(([each, text]) => (
          <option key={each} value={each}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

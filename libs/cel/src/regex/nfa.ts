import type { Run } from '../runtime/run.ts';
import type { Pattern, Ranges, Repeat } from './parse.ts';

/** A state of Thompson's automaton. `next` is in order of preference. */
export interface State {
  readonly id: number;
  readonly kind: 'class' | 'start' | 'end' | 'fork' | 'match';
  readonly ranges: Ranges;
  next: readonly State[];
}

/** The work of one state at one position of the text. */
export const STATE_WORK = 16;

export function accepts(state: State, code: number): boolean {
  return state.ranges.some(([low, high]) => low <= code && code <= high);
}

export class Nfa {
  readonly states: State[] = [];
  readonly first: State;

  constructor(pattern: Pattern) {
    this.first = this.link(pattern, this.add('match', []));
  }

  /** The states that can be reached without reading, by preference, leaving out and adding to those in `seen`. */
  closure(from: State, atStart: boolean, atEnd: boolean, seen: Set<State>): State[] {
    const reached: State[] = [];
    const pending = [from];
    for (let state = pending.pop(); state; state = pending.pop()) {
      if (seen.has(state)) continue;
      seen.add(state);
      const passes = state.kind === 'fork' || (state.kind === 'start' && atStart) || (state.kind === 'end' && atEnd);
      if (passes) pending.push(...state.next.toReversed());
      else if (state.kind !== 'start') reached.push(state);
    }
    return reached;
  }

  /** The leftmost match at or after `from`, and among those the one that Perl would prefer. */
  find(text: string, from: number, run: Run): readonly [start: number, end: number] | undefined {
    let best: readonly [number, number] | undefined;
    let threads: (readonly [State, number])[] = [];
    for (let position = from; position <= text.length && (threads.length > 0 || !best);) {
      const code = text.codePointAt(position) ?? -1;
      const [seen, advanced] = [new Set<State>(), [] as typeof threads];
      if (!best) threads.push([this.first, position]);
      reading: for (const [origin, start] of threads) {
        for (const state of this.closure(origin, position === 0, position === text.length, seen)) {
          if (state.kind === 'match') {
            best = [start, position];
            break reading;
          }
          if (accepts(state, code)) advanced.push([state.next[0] as State, start]);
        }
      }
      run.work((seen.size + 2) * STATE_WORK);
      threads = advanced;
      position += code > 0xffff ? 2 : 1;
    }
    return best;
  }

  private add(kind: State['kind'], next: readonly State[], ranges: Ranges = []): State {
    const state = { id: this.states.length, kind, ranges, next };
    this.states.push(state);
    return state;
  }

  /** The first state of `pattern`, which goes on to `then`. */
  private link(pattern: Pattern, then: State): State {
    switch (pattern.kind) {
      case 'class':
        return this.add('class', [then], pattern.ranges);
      case 'sequence':
        return pattern.parts.reduceRight((rest, part) => this.link(part, rest), then);
      case 'choice':
        return this.add(
          'fork',
          pattern.parts.map((part) => this.link(part, then)),
        );
      case 'repeat':
        return this.linkRepeat(pattern, then);
      default:
        return this.add(pattern.kind, [then]);
    }
  }

  private linkRepeat({ body, min, max, lazy }: Repeat, then: State): State {
    const ordered = (again: State): State[] => (lazy ? [then, again] : [again, then]);
    let [first, required] = [then, min];
    if (max === Infinity) {
      const loop = this.add('fork', []);
      const again = this.link(body, loop);
      loop.next = ordered(again);
      first = required-- > 0 ? again : loop;
    } else {
      for (let count = min; count < max; count++) first = this.add('fork', ordered(this.link(body, first)));
    }
    for (; required > 0; required--) first = this.link(body, first);
    return first;
  }
}

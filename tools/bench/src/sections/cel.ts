import { Environment } from '@marcbachmann/cel-js';
import { compile, createEnvironment, types } from '@usher/cel';
import type { JsonObject } from '@usher/json';
import { loadAll } from 'js-yaml';
import { figure, median, range, times } from '../numbers.ts';
import { verify, type Section } from '../section.ts';
import { REVIEWS, TWELVE_RULES } from '../workloads.ts';

type Rule = (bindings: { object: JsonObject }) => unknown;
type Expressions = { expression: string }[] | undefined;

const EVALUATIONS = 5000;

/** Each rule with its variable written out. cel-js has no `quantity`, which leaves eleven. */
function sources(): string[] {
  const objects = loadAll(TWELVE_RULES) as ({ spec: { variables: Expressions; validations: Expressions } } | null)[];
  return objects
    .flatMap((object) => {
      const { variables, validations = [] } = object?.spec ?? {};
      return validations.map(({ expression }) =>
        expression.replaceAll('variables.containers', `(${variables?.[0]?.expression})`),
      );
    })
    .filter((source) => !source.includes('quantity('));
}

function usherRule(source: string): Rule {
  const compilation = compile(createEnvironment({ variables: { object: types.dyn } }), source);
  const { program } = compilation;
  if (!program) throw new Error(compilation.message);
  return (bindings) => program.evaluate(bindings);
}

const peerRule = (source: string): Rule =>
  new Environment({ enableOptionalTypes: true }).registerVariable('object', 'dyn').parse(source);

const bindingsOf = (review: string): { object: JsonObject } => ({ object: JSON.parse(review).request.object });

function cpuMicrosOf(name: string, rules: readonly Rule[]): number {
  const bindings = bindingsOf(REVIEWS.allowed);
  const before = process.cpuUsage();
  let passed = 0;
  for (let done = 0; done < EVALUATIONS; done++) for (const rule of rules) if (rule(bindings) === true) passed++;
  const { user, system } = process.cpuUsage(before);
  verify(passed === EVALUATIONS * rules.length, name, 'a rule refused the good Pod');
  return (user + system) / EVALUATIONS;
}

export const cel: Section = {
  name: 'cel',
  title: 'CEL alone',
  method:
    'The eleven rules that both libraries can run, compiled once and evaluated on the parsed Pod, with no variable ' +
    'shared. Only Usher meters their cost.',
  programs: [],

  async run({ rounds }) {
    const [ours, theirs] = [sources().map(usherRule), sources().map(peerRule)];
    const verdicts = [ours, theirs].map((rules) => rules.map((rule) => rule(bindingsOf(REVIEWS.denied))).join());
    verify(verdicts[0] === verdicts[1] && String(verdicts).includes('false'), 'A CEL library', verdicts.join(' and '));

    // The first rounds warm up.
    const all = range(3 * rounds + 2)
      .map(() => [cpuMicrosOf('Usher', ours), cpuMicrosOf('cel-js', theirs)] as const)
      .slice(2);
    const [usher, peer] = [median(all.map(([first]) => first)), median(all.map(([, second]) => second))];
    return {
      tables: [
        [
          ['Library', 'CPU for all eleven, µs'],
          ['Usher', figure(usher)],
          ['@marcbachmann/cel-js', figure(peer)],
          ['cel-js ÷ Usher', times(peer / usher)],
        ],
      ],
    };
  },
};

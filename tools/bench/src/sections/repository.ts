import { stringifyYaml, readDocuments } from '@usher/manifests';
import { loadConfiguration } from '@usher/sources';
import { fixturePod, podPolicy, scratch } from '@usher/testing';
import type { Json } from '@usher/json';
import { count, figure, inTurn, median, range, timed } from '../numbers.ts';
import { verify, type Section } from '../section.ts';

const FILES_IN_A_FOLDER = 10;

const asFiles = (prefix: string, texts: string[]): Record<string, string> =>
  Object.fromEntries(
    texts.map((text, index) => [`${prefix}/${Math.floor(index / FILES_IN_A_FOLDER)}/${index}.yaml`, text]),
  );

function policy(index: number): string {
  const text = podPolicy(`p${index}`, `object.spec.containers.all(c, !c.image.startsWith('banned-${index}/'))`);
  return readDocuments(text, 'policy')
    .documents.map(({ value }) => stringifyYaml(value))
    .join('---\n');
}

export const repository: Section = {
  name: 'repository',
  title: 'A large repository',
  method:
    'The loader of `--policies`, in one process, on policies alone and among Pod manifests, ten files to a folder. The parse is of the Pods alone, from memory.',
  programs: [],

  async run({ rounds, share }) {
    const policies = range(200 * share).map(policy);
    const others = range(4800 * share).map((index) => stringifyYaml(fixturePod('allowed', `pod-${index}`) as Json));
    const [alone, mixed] = [
      scratch(asFiles('policies', policies)),
      scratch({ ...asFiles('policies', policies), ...asFiles('apps', others) }),
    ];
    const load = async (root: string, passed: number): Promise<number> => {
      const { result, ms } = await timed(() => loadConfiguration({ policies: root }));
      const isRight =
        result.configuration?.resources.length === 2 * policies.length && result.passedOver.length === passed;
      verify(isRight, 'the loader', JSON.stringify(result.problems));
      return ms;
    };
    const parse = async (): Promise<void> => {
      for (const text of others) readDocuments(text, 'pod.yaml');
    };
    await load(mixed, others.length);

    const runs = await inTurn(range(rounds), async () => ({
      alone: await load(alone, 0),
      parse: (await timed(parse)).ms,
      mixed: await load(mixed, others.length),
    }));
    const ms = (part: keyof (typeof runs)[number]): number => median(runs.map((run) => run[part]));
    const all = count(policies.length + others.length);
    return {
      tables: [
        [
          ['Work', 'Median, ms'],
          [`Loading ${count(policies.length)} policies`, figure(ms('alone'))],
          [`Parsing ${count(others.length)} other files`, figure(ms('parse'))],
          [`Loading all ${all} files`, figure(ms('mixed'))],
        ],
      ],
      targets: [
        {
          what: `Loading ${all} files ÷ (their policies alone + one parse of the rest)`,
          value: ms('mixed') / (ms('alone') + ms('parse')),
          bound: 'at most',
          limit: 2,
          unit: '×',
        },
      ],
    };
  },
};

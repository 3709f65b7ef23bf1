import { setTimeout as sleep } from 'node:timers/promises';
import { messageOf } from '@usher/basics';
import { decisionLine, MAX_LIMIT, RESULTS, type DecisionPage } from '@usher/decisions';
import { operatorClientFlags, withOperator, type OperatorClientOptions, type Query } from '@usher/service';
import { Option, type Command } from 'commander';
import { outputOption } from '../output-flag.ts';

const FILTERS = ['uid', 'namespace', 'name', 'policy', 'exception', 'user', 'result', 'since', 'limit'] as const;

interface Options extends OperatorClientOptions, Partial<Record<(typeof FILTERS)[number], string>> {
  follow?: true;
  output: 'text' | 'json';
}

const POLL_MS = 500;

const filterOf = (options: Options): Query => Object.fromEntries(FILTERS.map((name) => [name, options[name]]));
const ask = (options: Options): Promise<DecisionPage> =>
  withOperator(options, (client) => client.read('/decisions', filterOf(options)));

function caveatOf({ notice, dropped }: DecisionPage): string | undefined {
  return notice ?? (dropped > 0 ? `${dropped} decisions were dropped before they reached the store` : undefined);
}

function list(page: DecisionPage): void {
  const { decisions, stored, older } = page;
  console.log(decisions.map(decisionLine).join('\n') || `No decision matches, of ${stored} in the log.`);
  if (older) console.error('usher: there are older ones; narrow the filters, or raise --limit');
  if (caveatOf(page)) console.error(`usher: ${caveatOf(page)}`);
}

/** Oldest first, as `tail -f` does. Only the first failure ends it: after that, it connects again. */
async function follow(options: Options): Promise<never> {
  let said: string | undefined;
  const say = (text: string | undefined): void => {
    if (text && text !== said) console.error(`usher: ${text}`);
    said = text;
  };
  const print = (page: DecisionPage): DecisionPage => {
    const format = options.output === 'json' ? (each: object) => JSON.stringify(each) : decisionLine;
    for (const decision of page.decisions.toReversed()) console.log(format(decision));
    say(caveatOf(page));
    return page;
  };
  let page = print(await ask(options));
  for (;;) {
    await withOperator(options, async (client) => {
      for (;;) {
        const query = { ...filterOf(options), limit: `${MAX_LIMIT}`, after: `${page.cursor}` };
        page = print(await client.read('/decisions', query));
        if (page.decisions.length < MAX_LIMIT) await sleep(POLL_MS);
      }
    }).catch((error: unknown) => say(`${messageOf(error)}; still trying`));
    await sleep(POLL_MS);
  }
}

export function configure(command: Command): void {
  command
    .option('-n, --namespace <name>', 'only in this namespace')
    .option('--name <name>', 'only of this object; a trailing * makes it a prefix')
    .option('--policy <name>', 'only where this policy did more than pass')
    .option('--exception <name>', 'only where this exception excused a failure')
    .option('--user <name>', 'only of this user')
    .option('--uid <uid>', 'only of this review')
    .addOption(new Option('--result <result>', 'only with this result').choices(RESULTS))
    .option('--since <time>', 'only newer than a duration, such as 15m, or a time')
    .option('--limit <count>', `how many to show (default: 100, at most ${MAX_LIMIT})`)
    .option('-f, --follow', 'keep printing them as they arrive, oldest first; JSON then has one a line')
    .addOption(outputOption());
  operatorClientFlags(command);
  command
    .addHelpText(
      'after',
      `
Examples:
  usher decisions --url https://127.0.0.1:8443 --ca-file certs/ca.crt --namespace shop --name web
  usher decisions --nats-url nats://127.0.0.1:4222 --result denied --follow`,
    )
    .action(async (options: Options) => {
      if (options.follow) return follow(options);
      const page = await ask(options);
      if (options.output === 'json') console.log(JSON.stringify(page, undefined, 2));
      else list(page);
    });
}

import { readFileSync } from 'node:fs';
import { messageOf } from '@usher/basics';
import { fetchStatus, renderStatus, withHealth, type FleetStatus } from '@usher/fleet';
import { busFlags, CommandError, openBus, type BusOptions } from '@usher/service';
import { Option, type Command } from 'commander';

interface Options extends BusOptions {
  url?: string;
  caFile?: string;
  output: 'text' | 'json';
}

const TIMEOUT_MS = 10_000;

async function askByUrl(base: string, caFile: string | undefined): Promise<FleetStatus> {
  const url = URL.canParse(base) ? new URL(base) : undefined;
  if (!url || !/^https?:$/.test(url.protocol)) throw new CommandError('--url must begin with https:// or http://');
  url.pathname = url.pathname.replace(/(\/fleet)?\/?$/, '/fleet');
  const { Agent, request } = await import('undici');
  const dispatcher = new Agent({ connect: { ca: caFile && readFileSync(caFile) } });
  try {
    const { statusCode, body } = await request(url, { dispatcher, signal: AbortSignal.timeout(TIMEOUT_MS) });
    if (statusCode !== 200) throw new Error(`HTTP ${statusCode}; only an aggregator and usher serve have this route`);
    const status = (await body.json()) as FleetStatus;
    if (![status?.members, status?.history].every(Array.isArray)) throw new Error("the answer is not a fleet's status");
    return status;
  } catch (cause) {
    const hint = /certificate/.test(messageOf(cause)) ? ' (name its CA with --ca-file)' : '';
    throw new CommandError(`${url.origin}${url.pathname}: ${messageOf(cause)}${hint}`, 2, { cause });
  } finally {
    await dispatcher.destroy();
  }
}

async function askNats(options: Options): Promise<FleetStatus> {
  if (!options.natsUrl) throw new CommandError('give --nats-url, or the --url of an aggregator or of usher serve');
  const bus = await openBus(options);
  return fetchStatus(bus).finally(() => bus.close());
}

export function configure(command: Command): void {
  command
    .option('--url <url>', 'ask this aggregator, or usher serve, instead of NATS')
    .option('--ca-file <file>', "the CA of that server's certificate")
    .addOption(new Option('--output <format>', 'how to print').choices(['text', 'json']).default('text'));
  busFlags(command);
  command
    .addHelpText(
      'after',
      `
Exits with 1 when it lists a problem, such as drift or a role that is missing.

Examples:
  usher status --nats-url nats://127.0.0.1:4222
  usher status --url https://127.0.0.1:8443 --ca-file certs/ca.crt`,
    )
    .action(async (options: Options) => {
      const status = withHealth(await (options.url ? askByUrl(options.url, options.caFile) : askNats(options)));
      console.log(options.output === 'json' ? JSON.stringify(status, undefined, 2) : renderStatus(status));
      if (!status.healthy) process.exitCode = 1;
    });
}

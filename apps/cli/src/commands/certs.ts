import { isIP } from 'node:net';
import { addAuthority, createCertificates, dropOldAuthorities, parseDuration, renewServingPair } from '@usher/service';
import { InvalidArgumentError, Option, type Command } from 'commander';

interface Options {
  dir: string;
  host?: string[];
  lifetime: number;
}

function addHosts(text: string, earlier: string[] = []): string[] {
  const hosts = text.split(',').map((host) => host.trim());
  if (hosts.every((host) => isIP(host) || /^(\*\.)?[\w-]+(\.[\w-]+)*$/.test(host))) return [...earlier, ...hosts];
  throw new InvalidArgumentError('Give a DNS name or an IP address, without a scheme or a port.');
}

export function configure(command: Command): void {
  const step = (name: string, description: string, example = ''): Command =>
    command
      .command(name)
      .description(description)
      .requiredOption('--dir <dir>', 'the folder of ca.crt, ca.key, tls.crt and tls.key')
      .addHelpText('after', `\nExample:\n  usher certs ${name} --dir certs${example}`);
  const hosts = (fallback: string): Option =>
    new Option('--host <name>', `a name or address to serve; may repeat (default: ${fallback})`).argParser(addHosts);
  const lifetime = (): Option =>
    new Option('--lifetime <duration>', 'how long the serving pair is valid')
      .argParser(parseDuration)
      .default(parseDuration('365d'), '365d');

  step('create', 'Make a CA and a serving pair', ' --host usher.usher-system.svc')
    .addOption(hosts('localhost, 127.0.0.1'))
    .addOption(lifetime())
    .action(async ({ dir, host = ['localhost', '127.0.0.1'], lifetime }: Options) => {
      await createCertificates(dir, host, lifetime);
      console.log(`Wrote ${dir}. Serve with tls.crt and tls.key, give ca.crt to clients, and keep ca.key apart.`);
    });
  step('renew', 'Replace the serving pair, signed by the newest CA')
    .addOption(hosts('the same as before'))
    .addOption(lifetime())
    .action(async ({ dir, host, lifetime }: Options) => {
      await renewServingPair(dir, host, lifetime);
      console.log('Replaced tls.crt and tls.key. Running services take them up by themselves.');
    });
  step('add-ca', 'Start a CA rotation: trust a new CA beside the old one').action(async ({ dir }: Options) => {
    await addAuthority(dir);
    console.log('ca.crt now holds a new CA too. Give it to every client, then run "usher certs renew".');
  });
  step('drop-old-ca', 'End a CA rotation: trust only the newest CA').action(({ dir }: Options) => {
    dropOldAuthorities(dir);
    console.log('ca.crt now holds only the newest CA. Give it to every client.');
  });

  command.addHelpText('after', '\nExample:\n  usher certs create --dir certs --host usher.usher-system.svc');
}

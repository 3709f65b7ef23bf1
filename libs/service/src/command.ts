import { CommanderError, type Command } from 'commander';
import { CommandError } from './service.ts';

/** Lets `USHER_LOG_LEVEL` stand for `--log-level`, and so on. A flag on the command line wins. */
function readFlagsFromEnvironment(command: Command): void {
  for (const option of command.options) {
    if (option.name() === 'version') continue;
    const name = `USHER_${option.name().toUpperCase().replaceAll('-', '_')}`;
    const value = process.env[name];
    const isSwitch = !option.required && !option.optional;
    // Commander turns a switch on for any value at all, so USHER_INSECURE_HTTP=false would turn TLS off.
    if (!value || (isSwitch && /^(false|0)$/i.test(value))) continue;
    if (isSwitch && !/^(true|1)$/i.test(value)) throw new CommandError(`${name} must be true or false`);
    option.env(name);
  }
  command.exitOverride().commands.forEach(readFlagsFromEnvironment);
}

/** Parses the command line and runs its action. Whatever goes wrong becomes a message and an exit code. */
export async function runCommand(command: Command, argv: readonly string[] = process.argv): Promise<void> {
  // Node's own code for a crash is 1, which would read as a finding.
  process.on('uncaughtException', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') process.stderr.write(`usher: ${error.stack ?? error}\n`);
    process.exit(2);
  });
  try {
    readFlagsFromEnvironment(command);
    await command.parseAsync(argv);
  } catch (error) {
    process.exitCode = report(error);
  }
}

export function report(error: unknown): number {
  // Commander has printed its own message.
  if (error instanceof CommanderError) return error.exitCode === 0 ? 0 : 2;
  const isBug = error instanceof TypeError || error instanceof ReferenceError;
  const text = error instanceof Error ? (isBug ? error.stack : error.message) : String(error);
  process.stderr.write(`usher: ${text}\n`);
  return error instanceof CommandError ? error.exitCode : 2;
}

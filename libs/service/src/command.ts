import { Command, CommanderError, type Option } from 'commander';
import { CommandError } from './service.ts';

/** A command on which `USHER_LOG_LEVEL` stands for `--log-level`, and so on. The command line wins. */
export class UsherCommand extends Command {
  constructor(name?: string) {
    super(name);
    this.exitOverride();
  }

  override createCommand(name?: string): Command {
    return new UsherCommand(name);
  }

  override addOption(option: Option): this {
    const name = `USHER_${option.name().toUpperCase().replaceAll('-', '_')}`;
    const value = process.env[name];
    const isSwitch = !option.required && !option.optional;
    // Commander turns a switch on for any value at all, so USHER_INSECURE_HTTP=false would turn TLS off.
    if (!value || (isSwitch && /^(false|0)$/i.test(value))) return super.addOption(option);
    if (!isSwitch || /^(true|1)$/i.test(value)) return super.addOption(option.env(name));
    return super.addOption(option).hook('preAction', () => this.error(`error: ${name} must be true or false`));
  }
}

/** Parses the command line and runs its action. Whatever goes wrong becomes a message and an exit code. */
export async function runCommand(command: Command, argv: readonly string[] = process.argv): Promise<void> {
  // Node's own code for a crash is 1, which would read as a finding.
  process.on('uncaughtException', (error: NodeJS.ErrnoException) => {
    if (error.code !== 'EPIPE') process.stderr.write(`usher: ${error.stack ?? error}\n`);
    process.exit(2);
  });
  try {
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

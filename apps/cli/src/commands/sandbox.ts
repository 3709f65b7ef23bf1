import { sandbox } from '@usher/sandbox';
import { serviceCommand } from '@usher/service';
import type { Command } from 'commander';

export function configure(command: Command): void {
  serviceCommand(command, [sandbox]).addHelpText(
    'after',
    '\nExample:\n  usher sandbox --nats-url nats://127.0.0.1:4222',
  );
}

import { dispatcher } from '@usher/dispatcher';
import { serviceCommand } from '@usher/service';
import type { Command } from 'commander';

export function configure(command: Command): void {
  serviceCommand(command, [dispatcher]).addHelpText(
    'after',
    '\nExample:\n  usher dispatcher --nats-url nats://127.0.0.1:4222',
  );
}

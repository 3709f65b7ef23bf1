import { aggregator } from '@usher/aggregator';
import { serviceCommand } from '@usher/service';
import type { Command } from 'commander';

export function configure(command: Command): void {
  serviceCommand(command, [aggregator]).addHelpText(
    'after',
    '\nExample:\n  usher aggregator --nats-url nats://127.0.0.1:4222',
  );
}

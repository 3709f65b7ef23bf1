import { evaluator } from '@usher/evaluator';
import { serviceCommand } from '@usher/service';
import type { Command } from 'commander';

export function configure(command: Command): void {
  serviceCommand(command, [evaluator]).addHelpText(
    'after',
    '\nExample:\n  usher evaluator --nats-url nats://127.0.0.1:4222 --state-dir state',
  );
}

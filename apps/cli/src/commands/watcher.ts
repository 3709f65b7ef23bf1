import { watcher } from '@usher/watcher';
import { serviceCommand } from '@usher/service';
import type { Command } from 'commander';

export function configure(command: Command): void {
  serviceCommand(command, [watcher]).addHelpText(
    'after',
    '\nExample:\n  usher watcher --nats-url nats://127.0.0.1:4222 --policies policies',
  );
}

import { auditor } from '@usher/auditor';
import { serviceCommand } from '@usher/service';
import type { Command } from 'commander';

export function configure(command: Command): void {
  serviceCommand(command, [auditor]).addHelpText(
    'after',
    '\nExample:\n  usher auditor --nats-url nats://127.0.0.1:4222 --kubeconfig usher.conf',
  );
}

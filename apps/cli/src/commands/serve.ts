import { aggregator } from '@usher/aggregator';
import { optionalAuditor } from '@usher/auditor';
import { dispatcher } from '@usher/dispatcher';
import { evaluator } from '@usher/evaluator';
import { sandbox } from '@usher/sandbox';
import { serviceCommand } from '@usher/service';
import { watcher } from '@usher/watcher';
import type { Command } from 'commander';

export function configure(command: Command): void {
  // The watcher starts last, so that its first swap finds every member.
  serviceCommand(command, [aggregator, sandbox, dispatcher, evaluator, optionalAuditor, watcher]).addHelpText(
    'after',
    '\nExample:\n  usher serve --policies policies --listen 127.0.0.1:8443',
  );
}

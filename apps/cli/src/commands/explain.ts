import { explainDecision, type DecisionPage } from '@usher/decisions';
import { CommandError, operatorClientFlags, withOperator, type OperatorClientOptions } from '@usher/service';
import type { Command } from 'commander';
import { outputOption } from '../output-flag.ts';

interface Options extends OperatorClientOptions {
  output: 'text' | 'json';
}

export function configure(command: Command): void {
  command.argument('<uid>', 'a review that usher decisions lists').addOption(outputOption());
  operatorClientFlags(command);
  command
    .addHelpText(
      'after',
      `
Exits with 1 when the log has no such decision.

Example:
  usher explain 705ab4f5-6393-11e8-b7cc-42010a800002 --nats-url nats://127.0.0.1:4222`,
    )
    .action(async (uid: string, options: Options) => {
      if (!uid) throw new CommandError('the UID is empty');
      const { decisions, notice } = await withOperator(options, (client) =>
        client.read<DecisionPage>('/decisions', { uid, limit: '1' }),
      );
      const [decision] = decisions;
      if (!decision) {
        const why = notice ?? 'plain allows are not logged, and old decisions are forgotten';
        throw new CommandError(`the log has no decision ${JSON.stringify(uid)}: ${why}`, notice ? 2 : 1);
      }
      console.log(options.output === 'json' ? JSON.stringify(decision, undefined, 2) : explainDecision(decision));
    });
}

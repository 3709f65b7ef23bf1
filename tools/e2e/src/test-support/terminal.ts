import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { program, ROOT, until } from '@usher/testing';

export interface Terminal extends AsyncDisposable {
  /** Types commands without waiting for them. */
  type(commands: string): void;
  /** Types commands, and gives what they printed on both streams. */
  run(commands: string): Promise<string>;
  /** All that was printed since the last `run` began. */
  screen(): string;
}

const PROMPT = 'ready for the next command\n';

/** One shell in the project's root, which keeps its directory, variables and jobs. Disposing of it is Ctrl-C. */
export function openTerminal(env: Record<string, string>): Terminal {
  const shell = spawn(program('bash'), [], { cwd: ROOT, env: { ...process.env, ...env }, detached: true });
  const closed = once(shell, 'close');
  let screen = '';
  shell.stdout.setEncoding('utf8').on('data', (text: string) => (screen += text));
  const type = (commands: string): void => void shell.stdin.write(`${commands}\n`);
  type('exec 2>&1');
  return {
    type,
    screen: () => screen,
    async run(commands) {
      screen = '';
      type(`${commands}\necho ${PROMPT}`);
      await until(() => screen.endsWith(PROMPT), 120_000);
      return screen.slice(0, -PROMPT.length);
    },
    async [Symbol.asyncDispose]() {
      process.kill(-Number(shell.pid), 'SIGTERM');
      await closed;
    },
  };
}

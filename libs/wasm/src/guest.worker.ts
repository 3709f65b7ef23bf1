// A thread that runs one guest at a time. The pool ends it when a guest passes its deadline.
import { parentPort, receiveMessageOnPort, workerData, type MessagePort } from 'node:worker_threads';
import { Session } from './guest/session.ts';
import { check, validate } from './guest/tasks.ts';
import type { CompiledModule } from './module/compile.ts';
import type { ClusterQuestion, ClusterReply, FromWorker, Task, ToWorker, WorkerSetup } from './protocol.ts';

const pool = parentPort as MessagePort;
const { replies, replied } = workerData as WorkerSetup;
const modules = new Map<string, CompiledModule>();

function send(message: FromWorker): void {
  pool.postMessage(message);
}

function askCluster(question: ClusterQuestion): string {
  Atomics.store(replied, 0, 0);
  send({ type: 'ask', question });
  while (Atomics.load(replied, 0) === 0) Atomics.wait(replied, 0, 0);
  const reply = receiveMessageOnPort(replies)?.message as ClusterReply;
  if ('error' in reply) throw new Error(reply.error);
  return reply.json;
}

async function run(compiled: CompiledModule, task: Task): Promise<void> {
  const session = new Session(compiled, askCluster);
  const confidential = task.type === 'validate' && task.confidential;
  if (task.type === 'validate') session.replies = task.replies;
  const work = task.type === 'validate' ? validate(session, task) : check(session, task.settings);
  const answer = await work.catch((error: unknown) => ({ fault: session.explain(error, confidential) }));
  const { needs, logs } = session;
  if (needs.length > 0) send({ type: 'done', answer: { needs }, logs: [] });
  else send({ type: 'done', answer, logs: confidential ? [] : logs });
  session.close();
}

pool.on('message', (message: ToWorker) => {
  if (message.type === 'forget') return void modules.delete(message.digest);
  if (message.compiled) modules.set(message.digest, message.compiled);
  void run(modules.get(message.digest) as CompiledModule, message.task);
});
send({ type: 'ready' });

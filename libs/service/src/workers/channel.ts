import { messageOf } from '@usher/basics';
import { BusCanceled, BusError, BusTimeout, BusUnavailable, NoResponders, RemoteError } from '@usher/bus';

/** One end of the pipe between the primary process and a worker. */
export interface Port {
  on(event: string, listener: (message: Message) => void): unknown;
  send(message: object, callback: (error: Error | null) => void): unknown;
}

type Methods<T> = { [Name in keyof T]: (...args: never[]) => unknown };
type Method<T, Name extends keyof T> = T[Name] extends (...args: infer Args) => infer Result ? [Args, Result] : never;

/** Calls into the other process. Calls arrive in the order in which they were made. */
export interface Channel<Theirs> {
  call<Name extends keyof Theirs>(
    name: Name,
    ...args: Method<Theirs, Name>[0]
  ): Promise<Awaited<Method<Theirs, Name>[1]>>;
  /** Expects no answer. */
  tell<Name extends keyof Theirs>(name: Name, ...args: Method<Theirs, Name>[0]): void;
}

interface Failure {
  /** An index into `BUS_ERRORS`, or -1. */
  kind: number;
  message: string;
  subject?: string;
}

type Message = { id?: number; name: string; args: never[] } | { id: number; result?: unknown; failure?: Failure };

/** Callers tell these apart by class, which serialisation loses. */
const BUS_ERRORS = [BusCanceled, BusTimeout, BusUnavailable, NoResponders, RemoteError, BusError];

function describe(error: unknown): Failure {
  const kind = BUS_ERRORS.findIndex((type) => error instanceof type);
  return { kind, message: messageOf(error), ...(error instanceof BusError && { subject: error.subject }) };
}

function revive({ kind, message, subject }: Failure): Error {
  const error = Object.assign(new Error(message), { subject });
  return Object.setPrototypeOf(error, (BUS_ERRORS[kind] ?? Error).prototype) as Error;
}

export function openChannel<Theirs, Ours extends Methods<Ours>>(port: Port, ours: Ours): Channel<Theirs> {
  const waiting = new Map<number, { resolve(result: never): void; reject(error: Error): void }>();
  let lastId = 0;

  const send = (message: Message): void => void port.send(message, () => undefined);

  port.on('message', async (message: Message) => {
    if ('name' in message) {
      const { id, name, args } = message;
      const outcome = await (async () => ours[name as keyof Ours](...args))().then(
        (result) => ({ result }),
        (error: unknown) => ({ failure: describe(error) }),
      );
      if (id !== undefined) send({ id, ...outcome });
      return;
    }
    const caller = waiting.get(message.id);
    waiting.delete(message.id);
    if (message.failure) caller?.reject(revive(message.failure));
    else caller?.resolve(message.result as never);
  });
  port.on('disconnect', () => waiting.forEach(({ reject }) => reject(new Error('the other process has ended'))));

  return {
    tell: (name, ...args) => send({ name: String(name), args: args as never[] }),
    call: (name, ...args) =>
      new Promise((resolve, reject) => {
        const id = ++lastId;
        waiting.set(id, { resolve, reject });
        port.send({ id, name, args }, (error) => error && waiting.delete(id) && reject(error));
      }),
  };
}

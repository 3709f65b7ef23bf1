import { CallError, type ReviewClient } from '@usher/authorization';
import { BusTimeout, type Bus } from '@usher/bus';
import { AUTHORIZER_CALL, callVersion } from '@usher/fleet';
import { traced } from '@usher/service';

/** Reaches an authorizer through a dispatcher, which alone knows its address and credentials. */
export function throughDispatcher(bus: Bus, version: string, name: string): ReviewClient {
  const span = { attributes: { 'usher.authorizer': name } };
  return (spec, { signal, timeoutMs }) =>
    traced('ask authorizer', span, async (headers) => {
      const reply = await callVersion(
        bus,
        AUTHORIZER_CALL,
        { version, name, spec },
        { timeoutMs, signal, headers },
      ).catch((cause: Error) => {
        throw new CallError({ message: cause.message, timedOut: cause instanceof BusTimeout }, { cause });
      });
      if ('failure' in reply) throw new CallError(reply.failure);
      return reply.status;
    });
}

import type { Phase } from '@usher/admission';
import type { DecisionLog } from '@usher/decisions';
import type { Member, Version } from '@usher/fleet';
import { refusal, traced, type Exchange, type Reply, type ReviewHandler } from '@usher/service';
import type { Logger } from 'pino';
import { admissionRoute } from './admission.ts';
import type { Engines } from './compiler.ts';
import { Patience } from './deadline.ts';
import type { Recorder } from './recording.ts';
import type { Shadow } from './shadow/index.ts';

type Answer = (exchange: Exchange, live: Version<Engines>) => Reply | Promise<Reply>;

/** Gives each request one version, from its first step to its last, or a 503 when there is none. */
function onLiveVersion(member: Member<Engines>, shadow: Shadow, route: string, answer: Answer): ReviewHandler {
  const [name, phase] = [`POST ${route}`, route.slice(1) as Phase | 'authorize'];

  function offered(reply: Reply, { body }: Exchange, live: Version<Engines>): Reply {
    if (reply.result) shadow.offer(phase, body, live);
    return reply;
  }

  function answerBy(exchange: Exchange, live: Version<Engines> | undefined): Reply | Promise<Reply> {
    if (!live) return refusal(503, `Usher is not ready: ${member.unready() ?? 'it is changing its configuration'}`);
    const reply = answer(exchange, live);
    if (!(reply instanceof Promise)) return offered(reply, exchange, live);
    return reply.then((late) => offered(late, exchange, live)).finally(live.pin());
  }

  return (exchange) =>
    traced(name, { parent: exchange.headers, kind: 'server' }, () => {
      const live = member.current();
      return live instanceof Promise ? live.then((late) => answerBy(exchange, late)) : answerBy(exchange, live);
    });
}

export function reviewHandlers(
  member: Member<Engines>,
  shadow: Shadow,
  log: Logger,
  decisions: DecisionLog | undefined,
  recorder: Recorder | undefined,
): Record<string, ReviewHandler> {
  const admission = (phase: Phase): Answer => {
    const answer = admissionRoute(phase, log, decisions, recorder);
    return (exchange, { compiled, version }) => answer(exchange, compiled, version);
  };
  const answers: Record<string, Answer> = {
    '/mutate': admission('mutate'),
    '/validate': admission('validate'),
    '/admit': admission('admit'),
    '/authorize': (exchange, { compiled }) =>
      compiled.authorization.answer(exchange.body.text(), new Patience(exchange), decisions),
  };
  return Object.fromEntries(
    Object.entries(answers).map(([route, answer]) => [route, onLiveVersion(member, shadow, route, answer)]),
  );
}

import type { DecisionPage, LoggedDecision, LoggedHook, Result } from '@usher/decisions';
import type { VNode } from 'preact';
import { reading } from '../commands.ts';
import { useData } from '../data.ts';
import { actionOf, gravestFirst, objectOf, policyOf, ResultBadge } from '../parts/decision-table.tsx';
import { Callout, Command, Empty, Facts, Heading, Section } from '../parts/layout.tsx';
import { Loaded } from '../parts/loaded.tsx';
import { Ago, Badge, PolicyLink, Time, Version } from '../parts/marks.tsx';
import { linkTo, place } from '../place.ts';
import { count, sentence } from '../words.ts';

const RESULTS: Record<LoggedHook['action'], Result> = {
  deny: 'denied',
  warn: 'warned',
  audit: 'audited',
  mutate: 'mutated',
  none: 'error',
};

function Finding(hook: LoggedHook): VNode {
  const { kind, evaluation, action, message, binding, exception, expression, hint } = hook;
  return (
    <article class="card padded finding">
      <h3>
        <ResultBadge result={evaluation === 'excepted' ? 'excepted' : RESULTS[action]} />
        {kind ? <PolicyLink name={policyOf(hook)} /> : 'Usher itself'}
        {evaluation === 'error' && (
          <Badge tone="warn">{action === 'none' ? 'Let through by its failurePolicy' : 'It could not judge'}</Badge>
        )}
      </h3>
      <p class="message">
        {message ?? (evaluation === 'excepted' ? 'Its change was not applied.' : 'It changed the object.')}
      </p>
      <Facts
        look="facts"
        facts={[
          ['Hint', hint],
          ['Excused by', exception && <a href={linkTo('exceptions', { search: exception })}>{exception}</a>],
          ['Expression', expression && <pre>{expression}</pre>],
          ['Binding', binding !== hook.name && binding],
        ]}
      />
    </article>
  );
}

function Explanation(decision: LoggedDecision): VNode {
  const { allowed, namespace, name, user, time, version, route, uid, hooks, omittedHooks, warnings = [] } = decision;
  return (
    <>
      <div class="card padded">
        <Facts
          look="facts"
          facts={[
            ['Answer', <ResultBadge result={allowed ? 'allowed' : 'denied'} />],
            [
              'Request',
              [actionOf(decision), ' ', <a href={linkTo('decisions', { namespace, name })}>{objectOf(decision)}</a>],
            ],
            ['User', user && <a href={linkTo('decisions', { user })}>{user}</a>],
            ['Time', [<Time time={time} />, ', ', <Ago time={time} />]],
            ['Version', [<Version version={version} />, ` on /${route}`]],
            ['UID', <code>{uid}</code>],
          ]}
        />
      </div>
      <Section title="What the policies said" aside={omittedHooks && `${count(omittedHooks)} more were not kept`}>
        {gravestFirst(hooks).map((hook) => (
          <Finding {...hook} />
        ))}
        {warnings.map((warning) => (
          <Callout tone="warn" title="Warning">
            <p>{warning}</p>
          </Callout>
        ))}
        {hooks.length + warnings.length === 0 && <Empty title="No policy objected" />}
      </Section>
      <Command text={reading('explain', ...(uid.startsWith('-') ? ['UID'] : [uid]))} />
    </>
  );
}

export function Decision(): VNode {
  const { uid = '-' } = place.use().query;
  const page = useData<DecisionPage>('decisions', { uid, limit: 1 });
  const [decision] = page.value?.decisions ?? [];
  const title = decision ? `${actionOf(decision)} ${objectOf(decision)}` : 'Decision';
  return (
    <>
      <Heading title={title} back={['Decisions', linkTo('decisions')]} />
      <Loaded from={page}>
        {({ notice }) =>
          decision ? (
            <Explanation {...decision} />
          ) : (
            <Empty title="The log has no such decision">
              <p>
                {sentence(notice ?? 'plain allows are not logged, and old decisions are forgotten')} Try a search by
                namespace and name.
              </p>
            </Empty>
          )
        }
      </Loaded>
    </>
  );
}

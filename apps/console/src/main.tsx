import type { FleetStatus } from '@usher/fleet';
import { render, type VNode } from 'preact';
import { useEffect, useErrorBoundary, useRef } from 'preact/hooks';
import { useData, type Fetched } from './data.ts';
import { Callout, Empty, Heading } from './parts/layout.tsx';
import { Outage } from './parts/loaded.tsx';
import { Badge, Icon, type Shape } from './parts/marks.tsx';
import { linkTo, place } from './place.ts';
import { protectionOf } from './protection.ts';
import { lock, server, session } from './session.ts';
import { Audit } from './views/audit.tsx';
import { Decision } from './views/decision.tsx';
import { Decisions } from './views/decisions.tsx';
import { Exceptions } from './views/exceptions.tsx';
import { Overview } from './views/overview.tsx';
import { Policies } from './views/policies.tsx';
import { Policy } from './views/policy.tsx';
import { SignIn } from './views/sign-in.tsx';
import { Versions } from './views/versions.tsx';

type View = (props: { fleet: Fetched<FleetStatus> }) => VNode;

/** Each with the views that belong under it, of which the first is its own. */
const SECTIONS: readonly { title: string; shape: Shape; views: Record<string, View> }[] = [
  { title: 'Overview', shape: 'overview', views: { '': Overview } },
  { title: 'Policies', shape: 'policies', views: { policies: Policies, policy: Policy } },
  { title: 'Decisions', shape: 'decisions', views: { decisions: Decisions, decision: Decision } },
  { title: 'Versions', shape: 'versions', views: { versions: Versions } },
  { title: 'Audit', shape: 'audit', views: { audit: Audit } },
  { title: 'Exceptions', shape: 'exceptions', views: { exceptions: Exceptions } },
];

const Unknown: View = () => (
  <>
    <Heading title="There is no such page" />
    <Empty title="The link may be cut short">
      <a href={linkTo('')}>Go to the overview</a>
    </Empty>
  </>
);

/** A view that breaks must not go on showing its last state as if it were current. */
function Guarded({ view: Shown, fleet }: { view: View; fleet: Fetched<FleetStatus> }): VNode {
  const [error] = useErrorBoundary() as [unknown, unknown];
  if (!error) return <Shown fleet={fleet} />;
  return (
    <Callout tone="bad" title="This view cannot show what the server sent">
      <p>If Usher has just been upgraded, reload the page. {String(error)}</p>
    </Callout>
  );
}

function Console(): VNode {
  const fleet = useData<FleetStatus>('fleet');
  const { view, query } = place.use();
  const section = SECTIONS.find(({ views }) => Object.hasOwn(views, view));
  const { tone, label } = protectionOf(fleet);
  const main = useRef<HTMLElement>(null);
  const page = view === 'policy' || view === 'decision' ? linkTo(view, query) : view;
  const lastPage = useRef(page);
  const focusHeading = (): void => main.current?.querySelector('h1')?.focus({ preventScroll: true });

  useEffect(() => void (document.title = `${section?.title ?? 'Not found'} · ${label} · Usher`), [section, label]);
  useEffect(() => {
    if (lastPage.current === page) return;
    lastPage.current = page;
    focusHeading();
    scrollTo(0, 0);
  }, [page]);

  return (
    <div class="shell">
      <header>
        <button type="button" class="skip" onClick={focusHeading}>
          Skip to the content
        </button>
        <a class="brand" href={linkTo('')}>
          <svg viewBox="0 0 32 32" aria-hidden="true">
            <rect width="32" height="32" rx="8" />
            <path d="M10 9v8a6 6 0 0 0 12 0V9" />
          </svg>
          Usher
        </a>
        <div class="state" role="status">
          <Badge tone={tone}>{label}</Badge>
        </div>
        <nav aria-label="Views">
          {SECTIONS.map((each) => (
            <a href={linkTo(Object.keys(each.views)[0] ?? '')} aria-current={each === section ? 'page' : undefined}>
              <Icon shape={each.shape} />
              {each.title}
            </a>
          ))}
        </nav>
        {server.needsToken && (
          <button type="button" class="forget" title="Forget the token" onClick={() => lock('missing')}>
            Lock
          </button>
        )}
      </header>
      <main ref={main} class="stack">
        <Outage fleet={fleet} />
        <Guarded key={page} view={section?.views[view] ?? Unknown} fleet={fleet} />
      </main>
    </div>
  );
}

function App(): VNode {
  const { locked } = session.use();
  return locked ? <SignIn wasWrong={locked === 'wrong'} /> : <Console />;
}

render(<App />, document.getElementById('app') as HTMLElement);

import { goTrim } from '../runtime/go-text.ts';
import { scanCost, type Run } from '../runtime/run.ts';
import { types, type Type } from '../types.ts';
import { Boxed, CelError, type Result, type Value } from '../values.ts';
import { dns1123Label, dns1123Subdomain } from './named-formats.ts';
import { method, type Options, type Overload } from './overload.ts';

export interface AuthorizerUser {
  readonly username?: string;
  readonly uid?: string;
  readonly groups?: readonly string[];
  readonly extra?: Readonly<Record<string, readonly string[]>>;
}

export interface AuthorizerResource {
  readonly group: string;
  readonly resource: string;
  readonly subresource: string;
  readonly namespace: string;
  readonly name: string;
}

/** One `check(verb)`. It has either `path` or `resource`; selectors are raw text. `canonicalJson` makes a cache key. */
export interface AuthorizerQuestion {
  readonly user: AuthorizerUser;
  readonly verb: string;
  readonly path?: string;
  readonly resource?: AuthorizerResource & { readonly fieldSelector?: string; readonly labelSelector?: string };
}

export interface AuthorizerAnswer {
  readonly allowed: boolean;
  readonly reason?: string;
  readonly error?: string;
}

/** Answers from its cache, or throws a Suspension. */
export type Authorize = (question: AuthorizerQuestion) => AuthorizerAnswer;

const { bool, string, authorizer, resourceCheck } = types;
const pathCheck = types.object('kubernetes.authorization.PathCheck', {});
const groupCheck = types.object('kubernetes.authorization.GroupCheck', {});
const decision = types.object('kubernetes.authorization.Decision', {});

type Draft = Omit<AuthorizerQuestion, 'verb'>;

/** A question in the making. Its type says which methods may follow. */
class Check extends Boxed {
  constructor(
    readonly typeName: string,
    readonly authorize: Authorize,
    readonly draft: Draft,
  ) {
    super();
  }

  with(type: Type, change: Partial<Draft>): Check {
    return new Check(type.name, this.authorize, { ...this.draft, ...change });
  }

  withResource(type: Type, change: Partial<Draft['resource']>): Check {
    const blank = { group: '', resource: '', subresource: '', namespace: '', name: '' };
    return this.with(type, { resource: { ...blank, ...this.draft.resource, ...change } });
  }
}

class Decision extends Boxed {
  constructor(readonly answer: AuthorizerAnswer) {
    super();
  }

  get typeName(): string {
    return decision.name;
  }

  override describe(): string {
    return `Decision${JSON.stringify(this.answer)}`;
  }
}

/** The value of `authorizer`. */
export function authorizerValue(user: AuthorizerUser, authorize: Authorize): Value {
  return new Check(authorizer.name, authorize, { user });
}

/** The value of `authorizer.requestResource`. */
export function resourceCheckValue(user: AuthorizerUser, authorize: Authorize, resource: AuthorizerResource): Value {
  return new Check(resourceCheck.name, authorize, { user, resource });
}

function asServiceAccount(check: Check, namespace: string, name: string, run: Run): Result {
  if (dns1123Subdomain(name, run).length > 0) return new CelError('Invalid service account name');
  if (dns1123Label(namespace, run).length > 0) return new CelError('Invalid service account namespace');
  const groups = ['system:serviceaccounts', `system:serviceaccounts:${namespace}`];
  return check.with(authorizer, { user: { username: `system:serviceaccount:${namespace}:${name}`, groups } });
}

function isBlank(text: string, run: Run): boolean {
  const trimmed = goTrim(text);
  run.work((text.length - trimmed.length) * 8);
  return trimmed === '';
}

/** Upstream takes every second character for a requirement that costs 50. */
const parsesSelector: Options = {
  cost: (_: Check, text: string) => 10 + scanCost(text.length) + Math.ceil(text.length / 2) * 50,
};

export const authorizerLibrary: readonly Overload[] = [
  method('serviceAccount', [authorizer, string, string], authorizer, asServiceAccount),
  method('path', [authorizer, string], pathCheck, (check: Check, path: string, run: Run) =>
    isBlank(path, run) ? new CelError('path must not be empty') : check.with(pathCheck, { path }),
  ),
  method('group', [authorizer, string], groupCheck, (check: Check, group: string) =>
    check.withResource(groupCheck, { group }),
  ),
  method('resource', [groupCheck, string], resourceCheck, (check: Check, resource: string, run: Run) =>
    isBlank(resource, run)
      ? new CelError('resource must not be empty')
      : check.withResource(resourceCheck, { resource }),
  ),
  ...['subresource', 'namespace', 'name', 'fieldSelector', 'labelSelector'].map((field) =>
    method(
      field,
      [resourceCheck, string],
      resourceCheck,
      (check: Check, text: string) => check.withResource(resourceCheck, { [field]: text }),
      field.endsWith('Selector') ? parsesSelector : {},
    ),
  ),
  ...[pathCheck, resourceCheck].map((type) =>
    method(
      'check',
      [type, string],
      decision,
      ({ authorize, draft }: Check, verb: string) => new Decision(authorize({ ...draft, verb })),
      {
        cost: () => 350_000,
      },
    ),
  ),
  method('allowed', [decision], bool, ({ answer }: Decision) => answer.allowed),
  method('reason', [decision], string, ({ answer }: Decision) => answer.reason ?? ''),
  method('errored', [decision], bool, ({ answer }: Decision) => answer.error !== undefined),
  method('error', [decision], string, ({ answer }: Decision) => answer.error ?? ''),
];

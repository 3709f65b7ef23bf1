import { reachOf, type Reach } from '@usher/authorization';
import { authorizationOf } from '@usher/dialects/usher';
import { formatProblem, readDocuments, type Configuration } from '@usher/manifests';
import { select } from '@usher/objects';
import type { JsonObject } from '@usher/json';
import { decidableRequests } from './conditions.ts';

const compact = (expression: unknown): string => String(expression).replace(/\s/g, '');

/** How the condition that `decidableRequests` prints begins. */
const PRINTED = 'has(request.resourceAttributes)?';

/** An entry whose conditions someone else wrote cannot be judged, and counts as sending everything. */
function sends(webhook: JsonObject, rules: readonly Reach[]): boolean {
  const first = compact(select(webhook, 'matchConditions')[0]?.['expression']);
  return !first.startsWith(PRINTED) || first === compact(decidableRequests(rules));
}

/** Why an AuthorizationConfiguration does not suit these rules, or undefined if it does. */
export function whyStale(text: string, configuration: Configuration, name: string): string | undefined {
  const rules = reachOf(authorizationOf(configuration));
  if (rules.length === 0) return undefined;
  const { documents, problems } = readDocuments(text, 'the file');
  if (problems[0]) return `cannot be read (${formatProblem(problems[0])})`;
  const own = select((documents[0]?.value ?? {}) as JsonObject, 'authorizers')
    .filter((entry) => entry['name'] === name || entry['name'] === `${name}-lenient`)
    .flatMap((entry) => select(entry, 'webhook'));
  if (own.length === 0) return `has no authorizer named ${name}`;

  const denying = rules.filter((rule) => rule.canDeny);
  if (!own.some((webhook) => sends(webhook, rules))) return 'does not send the requests that the rules can decide';
  if (denying.length > 0 && !own.some((webhook) => webhook['failurePolicy'] === 'Deny' && sends(webhook, denying)))
    return 'does not fail closed for the requests that the rules can deny';
  const remembers = (webhook: JsonObject): boolean =>
    ['Authorized', 'Unauthorized'].some(
      (answer) => webhook[`${answer.toLowerCase()}TTL`] !== '1ns' && webhook[`cache${answer}Requests`] !== false,
    );
  return rules.some((rule) => rule.readsOldObject) && own.some(remembers)
    ? 'remembers answers, though a rule reads oldObject'
    : undefined;
}

// What the fleet's status means for the cluster, and what to do about each problem.
import type { FleetStatus } from '@usher/fleet';
import type { Fetched } from './data.ts';
import type { Tone } from './parts/marks.tsx';
import { shortVersion } from './words.ts';

export interface Protection {
  readonly tone: Tone;
  /** For the badge that every view has. */
  readonly label: string;
  readonly title: string;
  readonly text: string;
}

/** With one of these, some policy does not judge the requests that it should. */
const HOLES = ['uncovered-rule', 'policy', 'inventory', 'parameters', 'stale-authorization'];

export function protectionOf({ value: status, failure }: Fetched<FleetStatus>): Protection {
  if (failure || !status) {
    const title = failure ? failure.message : 'Asking Usher';
    const text = 'Whether the cluster is protected is unknown. Evaluators do not need this server to go on judging.';
    return { tone: failure ? 'bad' : 'plain', label: failure ? 'No answer' : 'Loading', title, text };
  }
  const { healthy, problems, members, version, reloadError } = status;
  const has = (kind: string, start = ''): boolean =>
    problems.some((each) => each.kind === kind && each.message.startsWith(start));
  if (has('nats')) {
    const text = 'Evaluators go on judging by their last good version, but this server cannot hear them.';
    return { tone: 'bad', label: 'State unknown', title: 'NATS is down', text };
  }
  const judging = members.filter((each) => each.role === 'evaluator' && each.state !== 'lost' && each.version);
  if (!version || judging.length === 0) {
    const title = version ? 'No evaluator is answering' : 'No version is live';
    const text =
      "No policy runs. kube-apiserver follows the registration's failurePolicy, and so refuses or allows everything.";
    return { tone: 'bad', label: 'Not protected', title, text };
  }
  const evaluators = judging.length === 1 ? 'The evaluator judges' : `${judging.length} evaluators judge`;
  const holds = judging.every((each) => each.version === version)
    ? `${evaluators} by version ${shortVersion(version)}.`
    : `Not every evaluator judges by the live version, ${shortVersion(version)}.`;
  if (healthy) return { tone: 'good', label: 'Protected', title: 'The policies are in force', text: holds };
  if (HOLES.some((kind) => has(kind)) || has('missing-role', 'no dispatcher') || has('missing-role', 'no sandbox')) {
    return { tone: 'bad', label: 'Partly protected', title: 'Some policies do not run as written', text: holds };
  }
  const title = reloadError
    ? 'The last good version still holds'
    : 'The policies are in force, but something needs attention';
  return { tone: 'warn', label: 'Needs attention', title, text: holds };
}

export type Advice = readonly [title: string, remedy: string, command?: string];

const ADVICE: Record<string, Advice> = {
  nats: [
    'NATS cannot be reached',
    'Check the NATS servers, and the network and credentials that lead to them. No edit goes live until then.',
  ],
  'no-version': [
    'Nothing is live',
    'Start a watcher with valid files. If one runs, its log says why it cannot publish.',
  ],
  'missing-role': ['A service is missing', 'Start that service, or read the log of the one that should be running.'],
  drift: [
    'A member has drifted',
    'If it is a watcher, bring its files in line with the live version. For any other, its log says why it cannot load that version.',
  ],
  lost: [
    'A member is lost',
    'Check that it runs and can reach NATS. If it is gone for good, it leaves this list by itself.',
  ],
  stale: ['A member is stale', 'It goes on with its last good version. Check its connection to NATS.'],
  'uncovered-rule': [
    'A rule gets no requests',
    'Print the registration again and apply it, or let the watcher keep it with --manage-registration.',
    'usher registration --help',
  ],
  registration: [
    'The registration cannot be read',
    "Check the watcher's access to the cluster, and --registration-name.",
  ],
  'managed-registration': [
    'The registration cannot be kept',
    'Give the watcher the right to write both webhook configurations.',
    'usher registration rbac --help',
  ],
  'stale-authorization': [
    "kube-apiserver's authorization is out of date",
    'Print its AuthorizationConfiguration again, and put it in place.',
    'usher registration --help',
  ],
  policy: ['A policy does not run', 'Mend or delete it. Until then, its failurePolicy decides.'],
  parameters: [
    'Parameters cannot be followed',
    'Check that the kind exists, and that the watcher may list and watch it.',
  ],
  inventory: ['Look-ups cannot be answered', 'Check that the kind exists, and that the service may list and watch it.'],
  candidate: [
    'The candidate cannot be tried',
    'Mend the files, or upgrade that member. The live version is not affected.',
  ],
  audit: ['The audit is incomplete', "Check the auditor's access to the cluster."],
  'state-dir': [
    'A state directory cannot be written',
    'Free its disk or mend its permissions, before that member restarts.',
  ],
  'nats-permissions': ["NATS's permissions are out of date", 'Give NATS the permissions.conf of this release.'],
};

export const adviceOn = (kind: string): Advice =>
  (Object.hasOwn(ADVICE, kind) && ADVICE[kind]) || ['A member reports a problem', "That member's log has more."];

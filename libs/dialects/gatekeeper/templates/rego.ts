// The engine Rego: what Gatekeeper demands of a template's modules, and how it reads their violations.
import { traceStep, type Review } from '@usher/admission';
import { addToGroup } from '@usher/basics';
import { EXPRESSION_COST_LIMIT } from '@usher/cel';
import type { Field, Path } from '@usher/manifests';
import {
  get,
  isObject,
  RegoError,
  RegoSet,
  WORK_LIMIT,
  type Place,
  type Program,
  type Query,
  type Value,
} from '@usher/rego';
import type { Catalog } from '../catalog.ts';
import { kindsSeenBy } from '../inventory/kinds.ts';
import type { RegoSource, Template } from '../types.ts';
import type { CompiledTemplate, Finding } from './engine.ts';
import { compilationOf, textsOf } from './rego-programs.ts';

const NONE: readonly never[] = [];
const NO_DETAILS = {};

const HINTS: [RegExp, string][] = [
  [/undefined function external_data:/, 'Usher does not support external data'],
  [/undefined function http\.send:/, "Gatekeeper's stock install disables it too"],
  [/needs "import future/, 'or put the code under "code", with "version: v1"'],
];

const stepsTo = ({ source }: Place): Path => (source === 0 ? ['rego'] : ['libs', source - 1]);
const packageOf = (program: Program): readonly string[] => program.modules[0]?.package ?? [];
const startsWith = (path: readonly unknown[], prefix: readonly string[]): boolean =>
  prefix.every((key, index) => path[index] === key);

export function validateRego(source: RegoSource, field: Field): void {
  const refuse = (at: Place | undefined, message: string): void => {
    const hint = HINTS.find(([pattern]) => pattern.test(message))?.[1];
    field.at(...(at ? stepsTo(at) : ['rego'])).error(message, { within: at?.offset, hint });
  };
  const { program, errors } = compilationOf(source);
  if (!program) return errors.forEach(({ at, message }) => refuse(at, message));

  const [main, ...libs] = program.modules;
  const own = packageOf(program);
  const kind = program.kindAt([...own, 'violation']);
  if (!kind || kind === 'function' || kind === 'package')
    refuse(main?.at, 'the module must have a rule named violation');
  if (own[0] === 'inventory') refuse(main?.at, 'this package would hide data.inventory');
  for (const { at, package: path } of libs) {
    if (path[0] !== 'lib' || path.length < 2) refuse(at, "a lib's package must be below lib, as in lib.helpers");
  }
  for (const { at, path } of program.dataReferences) {
    if (path[0] === 'lib' && path[1] !== undefined && !program.kindAt(['lib', path[1]])) {
      const message = `the template has no lib named lib.${path[1]}, so this is always undefined`;
      field.at(...stepsTo(at)).warn(message, { within: at.offset });
    } else if (path[0] !== 'lib' && path[0] !== 'inventory' && !startsWith(path, own)) {
      refuse(at, 'a template may read only data.lib and data.inventory');
    }
  }
}

/** As in Gatekeeper, those without `msg` are dropped, and only `msg` and `details` tell two apart. */
function findingsOf(violations: readonly Value[]): readonly Finding[] {
  if (violations.length === 0) return NONE;
  // Messages nearly always differ, and then no details need be compared.
  const detailsByMessage = new Map<string, Value[]>();
  const findings: Finding[] = [];
  for (const violation of violations) {
    const message = isObject(violation) ? get(violation, 'msg') : undefined;
    if (message === undefined) continue;
    if (typeof message !== 'string')
      return [{ cause: 'error', message: "a violation's msg is no string", isInternal: true }];
    const details = get(violation, 'details') ?? NO_DETAILS;
    addToGroup(detailsByMessage, message, details);
  }
  for (const [message, details] of detailsByMessage) {
    const count = details.length === 1 ? 1 : new RegoSet(details).members.length;
    for (let made = 0; made < count; made++) findings.push({ cause: 'verdict', message });
  }
  return findings;
}

function errorOf({ at, code, message }: RegoError, template: Template, source: RegoSource, path: Path): Finding {
  if (!at) return { cause: 'error', message, isOutage: code === 'eval_cancel_error' };
  const line = (textsOf(source)[at.source] ?? '').slice(0, at.offset).split('\n').length;
  return {
    cause: 'error',
    message: `${at.source === 0 ? 'template' : `libs[${at.source - 1}]`}:${line}: ${message}`,
    origin: { source: template, path: [...path, ...stepsTo(at)], offset: at.offset },
  };
}

/** An evaluation at its limit counts as a CEL expression at its own, after which other requests get a turn. */
const charging =
  (review: Review): Query['onWork'] =>
  (units) => {
    review.costSinceTurn += Math.ceil((units / WORK_LIMIT) * EXPRESSION_COST_LIMIT);
  };

export function compileRegoTemplate(
  template: Template,
  source: RegoSource,
  path: Path,
  catalog: Catalog,
): CompiledTemplate {
  const { program, errors } = compilationOf(source);
  if (!program) throw new Error(`ConstraintTemplate "${template.metadata.name}": ${errors[0]?.message}`);
  const rule = [...packageOf(program), 'violation'];
  const evaluate = program.keyReader(rule, findingsOf);
  const expression = ['data', ...rule].join('.');
  const kinds = kindsSeenBy(template, catalog);
  const readsNamespace = textsOf(source).some((text) => text.includes('namespaceObject'));

  return {
    traits: { readsNamespace, looksUp: kinds !== undefined },
    ignoresErrors: false,
    judgeFor:
      (_, parameters = {}) =>
      (review, subject, hook) => {
        review.matched(hook);
        let findings: readonly Finding[];
        try {
          findings = evaluate({
            input: { review: subject.reviewValue(readsNamespace), parameters },
            data: kinds && { inventory: subject.world.inventory(kinds) },
            now: () => review.now,
            onWork: charging(review),
          });
        } catch (thrown) {
          if (!(thrown instanceof RegoError)) throw thrown;
          findings = [errorOf(thrown, template, source, path)];
        }
        if (review.traced) {
          const result = findings[0] ? (findings[0].cause === 'error' ? 'error' : 'failed') : 'passed';
          traceStep(review, { type: 'validation', hook, index: 0, expression, result });
        }
        return findings;
      },
  };
}

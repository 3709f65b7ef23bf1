// Reports what is wrong with a policy's expressions, at their places in its file.
import type { Program } from '@usher/cel';
import { reportCompilation, type Field } from '@usher/manifests';
import { isAccessReview, ONLY_ACCESS_REVIEWS } from './cel/access-review.ts';
import { isNamespaced } from './cel/language.ts';
import type { Expression } from './compile.ts';
import { NO_GLOBAL_CONTEXT } from './refusals.ts';

export const MISSING_GLOBAL_CONTEXT = 'Usher has no globalContext';

/** The calls of a method of `resource` that name a kind by two constants, as `[apiVersion, plural or kind]`. */
export function kindsNamedBy(program: Program, method: string): [string, string][] {
  if (!program.variables.has('resource')) return [];
  const spellings = [method, method.charAt(0).toLowerCase() + method.slice(1)];
  return spellings
    .flatMap((name) => program.callsOf(name))
    .flatMap(([, apiVersion, name]) =>
      // `http.Post` may have two strings too, but a URL is no API version.
      typeof apiVersion === 'string' && typeof name === 'string' && !apiVersion.includes(':')
        ? [[apiVersion, name]]
        : [],
    );
}

function checkCalls(program: Program, policyKind: string, field: Field): void {
  if (isNamespaced(policyKind) && program.variables.has('http'))
    field.forbidden('http.* is not allowed in namespaced policies');
  for (const [apiVersion, resource] of kindsNamedBy(program, 'Post')) {
    if (!isAccessReview(apiVersion, resource)) field.forbidden(`${ONLY_ACCESS_REVIEWS}, not ${resource}`);
  }
  if (kindsNamedBy(program, 'List').some(([apiVersion, resource]) => apiVersion === 'v1' && resource === 'secrets'))
    field.warn("a cluster's Secrets are never listed, so this errs there", { hint: 'read one by its name' });
  for (const [, resource] of kindsNamedBy(program, 'Get')) {
    if (resource.includes('/'))
      field.forbidden(`Usher does not read the subresource ${resource}`, 'read the object itself');
  }
}

export function checkExpressions(expressions: readonly Expression[], policyKind: string, root: Field): void {
  for (const { path, source, compilation } of expressions) {
    const field = root.at(...path);
    const missing = compilation.issues?.find(({ message }) => message.includes("reference to 'globalContext'"));
    if (missing) field.error(MISSING_GLOBAL_CONTEXT, { hint: NO_GLOBAL_CONTEXT, within: missing.offset });
    else reportCompilation(compilation, source, field);
    if (compilation.program) checkCalls(compilation.program, policyKind, field);
  }
}

import { isJsonObject, type JsonObject } from '@usher/json';
import {
  anyMapping,
  anything,
  boolean,
  failurePolicy,
  ignored,
  inlineStruct,
  list,
  namedExpressions,
  OPERATIONS,
  string,
  strings,
  struct,
  text,
  withDefault,
  type Decoder,
  type Field,
  type Kind,
} from '@usher/manifests';
import { select } from '@usher/objects';
import { kindDefinedBy } from '../catalog.ts';
import { validateSchema } from '../parameters.ts';
import { validateCel } from '../templates/cel.ts';
import { CEL_ENGINE, engineOf, REGO_ENGINE } from '../templates/engine.ts';
import { validateRego } from '../templates/rego.ts';
import type { Template } from '../types.ts';
import { status } from './match.ts';

const API_VERSION = 'templates.gatekeeper.sh/v1';
const TARGET = 'admission.k8s.gatekeeper.sh';

const SOURCES = new Map<unknown, Decoder>([
  [REGO_ENGINE, inlineStruct({ rego: string, libs: strings, version: text })],
  [
    CEL_ENGINE,
    inlineStruct({
      validations: list(struct({ expression: string, message: text, messageExpression: text, reason: ignored(text) })),
      variables: namedExpressions,
      matchCondition: namedExpressions,
      matchConditions: anything,
      failurePolicy,
      generateVAP: boolean,
    }),
  ],
]);

const code: Decoder = (value, field) =>
  struct({ engine: string, source: SOURCES.get(isJsonObject(value) && value.engine) ?? anything })(value, field);

const names = inlineStruct({
  kind: string,
  shortNames: ignored(strings),
  listKind: ignored(text),
  plural: ignored(text),
  singular: ignored(text),
});

/** The versions differ only in the default of `legacySchema`. */
function upgrade(written: JsonObject): JsonObject {
  if (written.apiVersion === API_VERSION) return written;
  const copy = structuredClone(written);
  const [spec = {}] = select(copy, 'spec.crd.spec');
  spec.validation ??= {};
  if (isJsonObject(spec.validation)) spec.validation.legacySchema ??= true;
  return copy;
}

function validateTarget(template: Template, root: Field): void {
  const { targets } = template.spec;
  const [target] = targets;
  if (!target) return root.at('spec', 'targets').required();
  root.at('spec', 'targets').atMost(1, targets);
  const field = root.at('spec', 'targets', 0);
  field.at('target').requiredOneOf(target.target, [TARGET]);
  target.operations?.forEach((each, index) => field.at('operations', index).oneOf(each, OPERATIONS));

  const engine = engineOf(template);
  if (!engine) return field.required(`it needs rego, or code for the engine ${REGO_ENGINE} or ${CEL_ENGINE}`);
  if (engine.name === CEL_ENGINE) validateCel(engine.source, root.at(...engine.path));
  else validateRego(engine.source, root.at(...engine.path));
  if (!target.operations && /["']DELETE\\?["']/.test(JSON.stringify(engine.source))) {
    const hint = 'to judge deletions too, write "operations: [CREATE, UPDATE, DELETE]" in the target';
    field.warn("its code names DELETE, but it sees only CREATE and UPDATE, as with Gatekeeper's stock webhook", {
      hint,
    });
  }
}

export const constraintTemplate: Kind<Template> = {
  apiVersion: API_VERSION,
  kind: 'ConstraintTemplate',
  otherVersions: ['templates.gatekeeper.sh/v1beta1', 'templates.gatekeeper.sh/v1alpha1'],
  upgrade,
  fields: {
    spec: inlineStruct({
      crd: inlineStruct({
        spec: inlineStruct({
          names,
          validation: inlineStruct({ legacySchema: withDefault(boolean, false), openAPIV3Schema: anyMapping }),
        }),
      }),
      targets: withDefault(
        list(struct({ target: string, rego: text, libs: strings, code: list(code), operations: strings })),
        [],
      ),
    }),
    status,
  },
  validate(template, root) {
    const [kind, { name }] = [kindDefinedBy(template), template.metadata];
    const crd = root.at('spec', 'crd', 'spec');
    if (!kind) crd.at('names', 'kind').required();
    else if (name && name !== kind.toLowerCase()) {
      root.at('metadata', 'name').invalid(name, `must be its kind in lower case, "${kind.toLowerCase()}"`);
    }
    validateSchema(template.spec.crd.spec.validation.openAPIV3Schema, crd.at('validation', 'openAPIV3Schema'));
    validateTarget(template, root);
  },
};

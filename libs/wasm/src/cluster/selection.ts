// The selectors of a guest's list, which come as the text that the API takes.
import {
  compileSelector,
  parseFieldSelector,
  parseLabelSelector,
  type KubeObject,
  type LabelSelector,
} from '@usher/api';
import { fieldOf, type Json } from '@usher/json';

export function labelsOf(text = ''): LabelSelector {
  if (/[<>]/.test(text)) throw new Error('a label selector with < or > is not supported');
  const matchExpressions = parseLabelSelector(text);
  if (!matchExpressions) throw new Error('the label selector is not valid');
  return { matchExpressions };
}

export function withFields(objects: KubeObject[], text = ''): KubeObject[] {
  const matchExpressions = parseFieldSelector(text);
  if (!matchExpressions) throw new Error('the field selector is not valid');
  const matches = compileSelector({ matchExpressions });
  return objects.filter((object) =>
    matches(Object.fromEntries(matchExpressions.map(({ key }) => [key, textAt(object, key)]))),
  );
}

function textAt(object: KubeObject, path: string): string {
  return String(path.split('.').reduce<Json | undefined>(fieldOf, object) ?? '');
}

import type { Json } from '@usher/json';
import {
  Field,
  fileProblem,
  readDocumentsInSteps,
  runAtOnce,
  string,
  struct,
  type Decoder,
  type Document,
  type Problem,
  type SourceFile,
} from '@usher/manifests';

export const SETTINGS_API_VERSION = 'apiserver.config.k8s.io/v1';

/** The one document of a configuration file. */
export function readSettings({ path, bytes }: SourceFile, problems: Problem[]): Document | undefined {
  const read = runAtOnce(readDocumentsInSteps(bytes, path, true));
  const [document, extra] = read.documents;
  for (const problem of read.problems) problems.push(problem);
  if (extra) problems.push(extra.problemAt([], 'a configuration file holds one document'));
  if (!document && read.problems.length === 0) problems.push(fileProblem(path, 'the file holds no configuration'));
  return document;
}

export interface SettingsType {
  kind: string;
  apiVersions: string[];
  fields: Record<string, Decoder>;
}

/** Undefined when the value is of another type, whose fields it would be noise to list. */
export function decodeSettings<T>(value: Json, type: SettingsType, field: Field): T | undefined {
  const decode = struct({ apiVersion: string, kind: string, ...type.fields });
  const claimed = decode(value, new Field()) as { apiVersion: string; kind: string } | undefined;
  if (!claimed) return void field.error(`must be a mapping with kind ${type.kind}`);
  field.at('apiVersion').requiredOneOf(claimed.apiVersion, type.apiVersions);
  field.at('kind').requiredOneOf(claimed.kind, [type.kind]);
  return claimed.kind === type.kind ? (decode(value, field) as T) : undefined;
}

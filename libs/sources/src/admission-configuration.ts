import { stat } from 'node:fs/promises';
import { dirname, isAbsolute, resolve } from 'node:path';
import { PLUGINS } from '@usher/dialects/kubernetes';
import { isJsonObject, type Json } from '@usher/json';
import {
  anything,
  didYouMean,
  Field,
  list,
  quote,
  string,
  struct,
  text,
  toProblem,
  type Document,
  type PluginName,
  type Problem,
  type SourceFile,
} from '@usher/manifests';
import { describeFailure } from './files.ts';
import { decodeSettings, readSettings, SETTINGS_API_VERSION, type SettingsType } from './settings.ts';

export interface PluginSettings {
  staticManifestsDir?: string;
  kubeConfigFile?: string;
}

interface PluginEntry {
  name: string;
  path?: string;
  configuration?: Json;
}

/** Reads a file, or records why it cannot. */
type ReadFile = (path: string) => Promise<SourceFile | undefined>;

const ADMISSION_CONFIGURATION: SettingsType = {
  kind: 'AdmissionConfiguration',
  apiVersions: [SETTINGS_API_VERSION, 'apiserver.k8s.io/v1alpha1'],
  fields: { plugins: list(struct({ name: string, path: text, configuration: anything })) },
};

function settingsType(plugin: PluginName): SettingsType {
  const apiVersions = [SETTINGS_API_VERSION];
  return plugin.endsWith('Webhook')
    ? { kind: 'WebhookAdmissionConfiguration', apiVersions, fields: { staticManifestsDir: text, kubeConfigFile: text } }
    : { kind: `${plugin}Configuration`, apiVersions, fields: { staticManifestsDir: text } };
}

function directoryFault(path: string): Promise<string | undefined> {
  return stat(path).then(
    (stats) => (stats.isDirectory() ? undefined : 'must be a directory'),
    (error) => `unable to read: ${describeFailure(error)}`,
  );
}

async function decodePlugin(plugin: PluginName, value: Json, field: Field): Promise<PluginSettings> {
  const { staticManifestsDir, kubeConfigFile } =
    decodeSettings<PluginSettings>(value, settingsType(plugin), field) ?? {};
  const relative = 'must be an absolute file path';
  if (kubeConfigFile && !isAbsolute(kubeConfigFile)) field.at('kubeConfigFile').invalid(kubeConfigFile, relative);
  if (!staticManifestsDir) return { kubeConfigFile };
  const fault = isAbsolute(staticManifestsDir) ? await directoryFault(staticManifestsDir) : relative;
  if (fault) field.at('staticManifestsDir').invalid(staticManifestsDir, fault);
  return { kubeConfigFile, ...(!fault && { staticManifestsDir }) };
}

/** The file may be shared with kube-apiserver and list its other plugins, but a misspelt one must not go unloaded. */
function checkOtherPlugin({ name, configuration }: PluginEntry, field: Field): void {
  const hint = didYouMean(name, PLUGINS);
  if (!hint && !(isJsonObject(configuration) && configuration.staticManifestsDir)) return;
  field.error(`no plugin named ${quote(name)} loads manifests`, { hint: hint ?? `use one of ${PLUGINS.join(', ')}` });
}

async function inDocument<T>(
  document: Document | undefined,
  problems: Problem[],
  read: (value: Json, root: Field) => Promise<T>,
): Promise<T | undefined> {
  if (!document) return undefined;
  const root = new Field();
  const result = await read(document.value, root);
  for (const finding of root.findings) problems.push(toProblem(document, finding));
  return result;
}

export async function readAdmissionConfiguration(
  file: SourceFile,
  readFile: ReadFile,
  problems: Problem[],
): Promise<Map<PluginName, PluginSettings | undefined>> {
  const plugins = new Map<PluginName, PluginSettings | undefined>();

  async function readPlugin(plugin: PluginName, entry: PluginEntry, field: Field): Promise<PluginSettings | undefined> {
    if (entry.configuration !== undefined) return decodePlugin(plugin, entry.configuration, field.at('configuration'));
    const own = entry.path ? await readFile(resolve(dirname(file.path), entry.path)) : undefined;
    return own && inDocument(readSettings(own, problems), problems, (value, root) => decodePlugin(plugin, value, root));
  }

  await inDocument(readSettings(file, problems), problems, async (value, root) => {
    const entries = decodeSettings<{ plugins?: PluginEntry[] }>(value, ADMISSION_CONFIGURATION, root)?.plugins ?? [];
    for (const [index, entry] of entries.entries()) {
      const field = root.at('plugins', index);
      const plugin = PLUGINS.find((name) => name === entry.name);
      if (!plugin) checkOtherPlugin(entry, field.at('name'));
      else if (plugins.has(plugin))
        field.at('name').warn('only the first entry for a plugin counts, so this one is ignored');
      else plugins.set(plugin, await readPlugin(plugin, entry, field));
    }
  });
  return plugins;
}

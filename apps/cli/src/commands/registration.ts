import { X509Certificate } from 'node:crypto';
import { mkdirSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import type { Json } from '@usher/json';
import { openCluster } from '@usher/kube';
import { isError, stringifyYaml, type Configuration } from '@usher/manifests';
import {
  accessObjects,
  authorizationFiles,
  DEFAULT_NAME,
  defaultExemptions,
  describeGap,
  findGaps,
  hooksOf,
  readRegistration,
  readStaticRegistration,
  registeredIn,
  staticFiles,
  webhookConfigurations,
  type Access,
  type Endpoint,
  type Files,
  type Registered,
  type Target,
} from '@usher/registration';
import {
  clusterFlags,
  CommandError,
  configurationFlags,
  splitCertificates,
  type ClusterOptions,
  type ConfigurationOptions,
} from '@usher/service';
import { renderProblems } from '@usher/sources';
import { Argument, InvalidArgumentError, Option, type Command } from 'commander';
import { loadConfiguration } from '@usher/sources';

const PARTS = ['webhooks', 'static', 'authorization', 'rbac'] as const;
type Part = (typeof PARTS)[number];

interface Options extends ConfigurationOptions, ClusterOptions {
  apiPolicies?: boolean;
  url?: string;
  service?: { name: string; port: number };
  caFile?: string;
  namespace: string;
  registrationName: string;
  serviceAccount: string;
  user?: string;
  read?: string[];
  exemptNamespace?: string[];
  exemptUser?: string[];
  defaultExemptions: boolean;
  outputDir?: string;
  installDir?: string;
  check?: boolean;
  staticRegistration?: string;
}

const matching =
  (pattern: RegExp, advice: string) =>
  (text: string): string => {
    if (pattern.test(text)) return text;
    throw new InvalidArgumentError(advice);
  };
const repeated =
  (parse: (text: string) => string) =>
  (text: string, earlier: string[] = []): string[] => [...earlier, parse(text)];

const parseLabel = matching(/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/, 'Give one name of a-z, 0-9 and -.');
const parseName = matching(/^[a-z0-9]([a-z0-9.-]{0,200}[a-z0-9])?$/, 'Give one name of a-z, 0-9, - and dots.');
const parseResource = matching(
  /^[a-z0-9-]+(\.[a-z0-9-]+)*$/,
  'Give a plural, such as configmaps or limits.example.com.',
);

function parseUrl(text: string): string {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  if (url?.protocol !== 'https:' || url.username || url.password || url.search || url.hash) {
    throw new InvalidArgumentError('kube-apiserver takes only an https URL without a user, a query or a fragment.');
  }
  if (/\/(mutate|validate|admit|authorize)\/?$/.test(url.pathname))
    throw new InvalidArgumentError('Leave out the route.');
  return url.origin + url.pathname.replace(/\/+$/, '');
}

function parseService(text: string): Options['service'] {
  const [, name = '', port = '443'] = /^([^:]*)(?::([1-9]\d*))?$/.exec(text) ?? [];
  if (!name || Number(port) > 65_535) throw new InvalidArgumentError('Give NAME or NAME:PORT.');
  return { name: parseLabel(name), port: Number(port) };
}

/** Takes only the certificates, so that a key in the same file is never printed. */
function readCaBundle(file: string): string {
  const blocks = splitCertificates(readFileSync(file, 'utf8'));
  if (blocks.length === 0) throw new CommandError(`${file} holds no PEM certificate`);
  try {
    return btoa(blocks.map((block) => new X509Certificate(block).toString()).join(''));
  } catch (cause) {
    throw new CommandError(`${file} holds a damaged certificate`, 2, { cause });
  }
}

async function load(options: Options): Promise<Configuration> {
  if (
    !options.policies &&
    !options.manifests &&
    !options.admissionControlConfigFile &&
    !options.authorizationConfig &&
    !options.apiPolicies
  ) {
    throw new CommandError(
      'nothing to register: give --policies, --manifests, --admission-control-config-file, --authorization-config or --api-policies',
    );
  }
  const { configuration, problems, unreadable } = await loadConfiguration({ ...options, credentialsElsewhere: true });
  if (configuration) return { ...configuration, ...(options.apiPolicies && { api: { state: 'unloaded' } }) };
  throw new CommandError(
    `the configuration is invalid\n${renderProblems(problems.filter(isError))}`,
    unreadable ? 2 : 1,
  );
}

function targetAt<E extends Endpoint>(endpoint: E, options: Options): Target<E> {
  const defaults = options.defaultExemptions ? defaultExemptions(options.namespace) : undefined;
  const exemptions = {
    namespaces: [...(defaults?.namespaces ?? []), ...(options.exemptNamespace ?? [])],
    users: options.exemptUser ?? [],
    controlPlane: defaults?.controlPlane ?? false,
  };
  const caBundle = options.caFile && readCaBundle(options.caFile);
  return { name: options.registrationName, endpoint, caBundle, exemptions };
}

function accessOf({ registrationName: name, user, serviceAccount, namespace, read: reads = [] }: Options): Access {
  if (user) return { name, reads, identity: { kind: 'User', name: user } };
  return { name, reads, identity: { kind: 'ServiceAccount', name: serviceAccount, namespace } };
}

const warn = (text: string): void => console.error(`warning: ${text}`);

function filesOf(part: Part, configuration: Configuration, options: Options): Files {
  const { url, service, namespace, outputDir } = options;
  if (part === 'rbac') {
    const { objects, warnings } = accessObjects(configuration, accessOf(options));
    for (const warning of warnings) warn(`${warning}; name what Usher may read with --read`);
    return { 'rbac.yaml': objects };
  }
  const warnOfGaps = (objects: object[]): void =>
    findGaps(hooksOf(configuration), registeredIn(objects, part === 'static'))
      .map(describeGap)
      .forEach(warn);

  if (part === 'webhooks') {
    const endpoint = url ? { url } : service && { service: { namespace, ...service } };
    if (!endpoint) throw new CommandError('say where kube-apiserver reaches Usher: give --url or --service');
    const objects = webhookConfigurations(configuration, targetAt(endpoint, options));
    warnOfGaps(objects);
    return { 'webhooks.yaml': objects };
  }

  if (!url) throw new CommandError(`${part} needs --url: kube-apiserver's own files cannot name a Service`);
  const target = targetAt({ url }, options);
  const directory = options.installDir ?? resolve(outputDir ?? '/etc/kubernetes/usher');
  if (!isAbsolute(directory)) throw new CommandError('--install-dir must be an absolute path');
  if (part === 'authorization') return authorizationFiles(configuration, target, accessOf(options), directory);
  const files = staticFiles(configuration, target, directory);
  warnOfGaps(Object.values(files).flat());
  return files;
}

function emit(files: Files, outputDir: string | undefined): void {
  const entries = Object.entries(files);
  for (const [name, documents] of entries) {
    const text = documents.map((document) => stringifyYaml(document as Json)).join('---\n');
    if (!outputDir) {
      process.stdout.write(entries.length > 1 ? `---\n# ${name}\n${text}` : text);
      continue;
    }
    // A running kube-apiserver reloads these files, and must not see half of one.
    const path = join(outputDir, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(`${path}.new`, text);
    renameSync(`${path}.new`, path);
    console.log(`Wrote ${path}`);
  }
}

async function liveRegistration(options: Options): Promise<Registered> {
  if (options.staticRegistration) return readStaticRegistration(options.staticRegistration, options.registrationName);
  const client = await openCluster(options);
  if (!client) throw new CommandError('--check needs --kubeconfig, --in-cluster or --static-registration');
  return readRegistration(client, options.registrationName).finally(() => client.close());
}

async function check(part: Part, configuration: Configuration, options: Options): Promise<void> {
  if (part === 'authorization' || part === 'rbac') throw new CommandError(`--check is for webhooks, not for ${part}`);
  const hooks = hooksOf(configuration);
  const gaps = findGaps(hooks, await liveRegistration(options));
  const rules = hooks.reduce((sum, hook) => sum + hook.rules.length, 0);
  for (const gap of gaps) console.log(describeGap(gap));
  console.log(`The registration "${options.registrationName}" covers ${rules - gaps.length} of ${rules} rules.`);
  if (gaps.length > 0) process.exitCode = 1;
}

export function configure(command: Command): void {
  command.addArgument(new Argument('[part]', 'what to print').choices(PARTS).default('webhooks'));
  configurationFlags(command);
  command
    .option('--api-policies', "Usher also runs the cluster's own policies, so send it everything")
    .addOption(new Option('--url <url>', 'where kube-apiserver reaches Usher').argParser(parseUrl).conflicts('service'))
    .option('--service <name[:port]>', 'or a Service in --namespace; the default port is 443', parseService)
    .option('--ca-file <file>', "the CA of Usher's serving certificate")
    .option('--namespace <name>', 'where Usher and NATS run', parseLabel, 'usher-system')
    .option('--registration-name <name>', 'the name of the printed objects', parseName, DEFAULT_NAME)
    .option('--service-account <name>', "Usher's service account in --namespace", parseName, 'usher')
    .addOption(new Option('--user <name>', "or the user of Usher's kubeconfig").conflicts('serviceAccount'))
    .option('--read <resource[.group]>', 'more that Usher may read; may repeat', repeated(parseResource))
    .option('--exempt-namespace <name>', 'one more namespace to exempt; may repeat', repeated(parseLabel))
    .option('--exempt-user <name>', 'a user to exempt; may repeat', repeated(String))
    .option('--no-default-exemptions', "do not exempt the control plane and Usher's namespace")
    .option('--output-dir <dir>', 'write files there instead of printing')
    .option('--install-dir <dir>', 'where kube-apiserver finds them (default: --output-dir or /etc/kubernetes/usher)')
    .option('--check', 'name each rule that the live registration does not cover, and exit with 1 if there is one')
    .option('--static-registration <file>', "for --check: kube-apiserver's AdmissionConfiguration, not the cluster");
  clusterFlags(command);
  command
    .addHelpText(
      'after',
      `
Examples:
  usher registration --manifests examples/policies --service usher --ca-file certs/ca.crt
  usher registration authorization --manifests examples/protect --url https://127.0.0.1:8443 --output-dir usher
  usher registration --manifests examples/policies --check --kubeconfig admin.conf`,
    )
    .action(async (part: Part, options: Options) => {
      const configuration = await load(options);
      if (options.check) await check(part, configuration, options);
      else emit(filesOf(part, configuration, options), options.outputDir);
    });
}

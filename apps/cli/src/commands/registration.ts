import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, isAbsolute, join, resolve } from 'node:path';
import { REPORT_APIS, reportDefinitions } from '@usher/audit';
import type { Json } from '@usher/json';
import { openCluster } from '@usher/kube';
import { isError, stringifyYaml, type Configuration } from '@usher/manifests';
import {
  accessObjects,
  authorizationFiles,
  DEFAULT_NAME,
  DEFAULT_NAMESPACE,
  describeGap,
  exemptionsFrom,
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
  exemptionFlags,
  matching,
  parseLabel,
  parseName,
  parseServiceName,
  parseWebhookUrl,
  readCaBundle,
  repeated,
  type ClusterOptions,
  type ConfigurationOptions,
  type ExemptionOptions,
  type ServiceName,
} from '@usher/service';
import { loadConfiguration, renderProblems } from '@usher/sources';
import { Argument, Option, type Command } from 'commander';

const PARTS = ['webhooks', 'static', 'authorization', 'rbac', 'crds'] as const;
type Part = (typeof PARTS)[number];

interface Options extends ConfigurationOptions, ClusterOptions, ExemptionOptions {
  apiPolicies?: boolean;
  audit?: boolean;
  manageRegistration?: boolean;
  readSecrets?: boolean;
  openReports?: boolean;
  url?: string;
  service?: ServiceName;
  caFile?: string;
  namespace: string;
  registrationName: string;
  serviceAccount: string;
  user?: string;
  read?: string[];
  outputDir?: string;
  installDir?: string;
  check?: boolean;
  staticRegistration?: string;
}

const parseResource = matching(
  /^[a-z0-9-]+(\.[a-z0-9-]+)*$/,
  'Give a plural, such as configmaps or limits.example.com.',
);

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
  const exemptions = exemptionsFrom(options, options.namespace);
  const caBundle = options.caFile && readCaBundle(options.caFile);
  return { name: options.registrationName, endpoint, caBundle, exemptions };
}

function accessOf(options: Options): Access {
  const { registrationName: name, user, serviceAccount, namespace, read: reads = [] } = options;
  const { audit, manageRegistration, readSecrets } = options;
  const identity: Access['identity'] = user
    ? { kind: 'User', name: user }
    : { kind: 'ServiceAccount', name: serviceAccount, namespace };
  return { name, reads, identity, audit, manageRegistration, readSecrets };
}

const warn = (text: string): void => console.error(`warning: ${text}`);

function filesOf(part: Part, configuration: Configuration, options: Options): Files {
  const { url, service, namespace, outputDir } = options;
  if (part === 'rbac') {
    const { objects, warnings } = accessObjects(configuration, accessOf(options));
    warnings.forEach(warn);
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
  if (part !== 'webhooks' && part !== 'static') throw new CommandError(`--check is for webhooks, not for ${part}`);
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
    .addOption(
      new Option('--url <url>', 'where kube-apiserver reaches Usher').argParser(parseWebhookUrl).conflicts('service'),
    )
    .option('--service <name[:port]>', 'or a Service in --namespace; the default port is 443', parseServiceName)
    .option('--ca-file <file>', "the CA of Usher's serving certificate")
    .option('--namespace <name>', 'where Usher and NATS run', parseLabel, DEFAULT_NAMESPACE)
    .option('--registration-name <name>', 'the name of the printed objects', parseName, DEFAULT_NAME)
    .option('--service-account <name>', "Usher's service account in --namespace", parseName, 'usher')
    .addOption(new Option('--user <name>', "or the user of Usher's kubeconfig").conflicts('serviceAccount'))
    .option('--read <resource[.group]>', 'more that Usher may read; may repeat', repeated(parseResource))
    .option('--audit', 'for rbac: let the auditor read what the policies cover, and write reports')
    .option('--manage-registration', 'for rbac: let the watcher write its two webhook configurations')
    .option('--read-secrets', 'for rbac: let Usher read any Secret by its name')
    .option('--open-reports', "for crds: OpenReports' kinds, in place of PolicyReports")
    .option('--output-dir <dir>', 'write files there instead of printing')
    .option('--install-dir <dir>', 'where kube-apiserver finds them (default: --output-dir or /etc/kubernetes/usher)')
    .option('--check', 'name each rule that the live registration does not cover, and exit with 1 if there is one')
    .option('--static-registration <file>', "for --check: kube-apiserver's AdmissionConfiguration, not the cluster");
  exemptionFlags(command);
  clusterFlags(command);
  command
    .addHelpText(
      'after',
      `
Examples:
  usher registration --policies examples/policies --service usher --ca-file certs/ca.crt
  usher registration authorization --policies examples/protect --url https://127.0.0.1:8443 --output-dir usher
  usher registration --policies examples/policies --check --kubeconfig admin.conf`,
    )
    .action(async (part: Part, options: Options) => {
      if (part === 'crds' && !options.check)
        return emit({ 'crds.yaml': reportDefinitions(REPORT_APIS[options.openReports ? 1 : 0]) }, options.outputDir);
      const configuration = await load(options);
      if (options.check) await check(part, configuration, options);
      else emit(filesOf(part, configuration, options), options.outputDir);
    });
}

import { DIALECT_FLAGS, type Treatment } from '@usher/dialects';
import { Option, type Command } from 'commander';
import { collect } from './flags.ts';

export interface ConfigurationOptions extends Treatment {
  manifests?: string[];
  policies?: string[];
  admissionControlConfigFile?: string;
  authorizationConfig?: string;
}

export function configurationFlags(command: Command): void {
  command
    .option(
      '--policies <path>',
      'a policy repository of any format: a directory, a file or, offline, -; may repeat',
      collect,
    )
    .option('--manifests <dir>', "a directory of manifests under kube-apiserver's strict rules; may repeat", collect)
    .option('--admission-control-config-file <file>', "kube-apiserver's AdmissionConfiguration")
    .option('--authorization-config <file>', "kube-apiserver's AuthorizationConfiguration");
  treatmentFlags(command);
}

/** The defaults of the annotations that a policy of any format can have. */
export function treatmentFlags(command: Command): void {
  const existing = 'with allow, an update passes with a warning if the old object failed in the same way';
  command
    .option('--workloads', 'a rule on Pods also judges the Pod that a Deployment, Job or other workload would create')
    .addOption(new Option('--existing-violations <action>', existing).choices(['allow', 'deny']));
  for (const { usage, description, choices } of DIALECT_FLAGS)
    command.addOption(new Option(usage, description).choices(choices));
}

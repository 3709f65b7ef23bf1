import { exportFiles, MUTATING_POLICY_VERSIONS, type ExportFlags } from '@usher/authoring';
import { Option, type Command } from 'commander';
import { printConversion } from './import.ts';

export function configure(command: Command): void {
  command
    .argument('[paths...]', 'manifest files or directories, or - alone for standard input')
    .option('--manifests <dir>', 'one directory of manifests of any supported kinds')
    .option('--admission-control-config-file <file>', "kube-apiserver's AdmissionConfiguration")
    .addOption(
      new Option(
        '--mutating-policy-version <version>',
        'v1 from Kubernetes 1.36, v1beta1 from 1.34, v1alpha1 from 1.32',
      ).choices(MUTATING_POLICY_VERSIONS),
    )
    .addHelpText(
      'after',
      `
Prints what it can convert. Exits with 1 if it had to leave anything out, and names that.

Example:
  usher export --manifests examples/policies > api-objects.yaml`,
    )
    .action(async (paths: string[], flags: ExportFlags) => printConversion(await exportFiles(paths, flags)));
}

import { InvalidArgumentError, type Command } from 'commander';

type Collector = (value: string, earlier?: string[]) => string[];

/** A flag that may repeat, and takes lists with commas. Each entry must have the form. */
function listOf(form: RegExp, advice: string): Collector {
  return (value, earlier = []) => {
    const entries = value.split(',').map((entry) => entry.trim());
    if (!entries.every((entry) => form.test(entry))) throw new InvalidArgumentError(advice);
    return [...earlier, ...entries];
  };
}

const HOST = String.raw`(?:[\w.*-]+|\[[\da-f:]+\])(?::[\d*]+)?`;
const hosts = listOf(new RegExp(`^${HOST}$`), 'Give a host without a scheme or a path, such as *.example.com:5000.');
const origins = listOf(
  new RegExp(`^(?:https?://)?${HOST}/?$`),
  'Give an origin without a path, such as https://example.com.',
);

/** How registries are read, for modules and for images. */
export function registryFlags(command: Command): void {
  command
    .option(
      '--registry-credentials-file <file>',
      "a Docker configuration or a mounted pull secret; may repeat (default: Docker's own)",
      (file: string, earlier: string[] = []) => [...earlier, file],
    )
    .option('--insecure-registry <host>', 'a registry that may speak plain HTTP; may repeat', hosts)
    .option('--sigstore-trusted-root <file>', "Sigstore's trusted_root.json, for keyless signatures and the log");
}

/** What policies may contact. */
export function outsideFlags(command: Command): void {
  command
    .option('--allow-registry <host>', "a registry to contact, beside those in policies' patterns; may repeat", hosts)
    .option('--allow-http <origin>', 'an origin that policies may call; may repeat', origins)
    .option('--allow-dns <name>', 'a name that policies may look up; may repeat', hosts);
}

export function moduleFlags(command: Command): void {
  command.option(
    '--module-verification-config <file>',
    "Kubewarden's verification.yml: who must have signed each Wasm module",
  );
}

/** For commands that judge offline. */
export function offlineOutsideFlags(command: Command): void {
  command.option('--call-registries', 'let policies ask registries, and what --allow-http and --allow-dns allow');
  for (const addFlags of [registryFlags, outsideFlags, moduleFlags]) addFlags(command);
}

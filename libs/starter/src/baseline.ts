// The baseline level of the Pod Security Standards, as Kubernetes 1.34 enforces it.
import { celList, type Rule } from './rule.ts';

const DEFAULT_CAPABILITIES = [
  ...['AUDIT_WRITE', 'CHOWN', 'DAC_OVERRIDE', 'FOWNER', 'FSETID', 'KILL', 'MKNOD', 'NET_BIND_SERVICE'],
  ...['SETFCAP', 'SETGID', 'SETPCAP', 'SETUID', 'SYS_CHROOT'],
];

const SAFE_SYSCTLS = [
  'kernel.shm_rmid_forced',
  ...[
    ...['ip_local_port_range', 'ip_local_reserved_ports', 'ip_unprivileged_port_start', 'ping_group_range'],
    ...['tcp_fin_timeout', 'tcp_keepalive_intvl', 'tcp_keepalive_probes', 'tcp_keepalive_time'],
    ...['tcp_rmem', 'tcp_syncookies', 'tcp_wmem'],
  ].map((name) => `net.ipv4.${name}`),
];

export const CONFINED = "['RuntimeDefault', 'Localhost']";

/** For a field that the Pod and each container have alike. `breaks` gets the CEL for either's securityContext. */
export const atBothLevels = (breaks: (context: string) => string): Pick<Rule, 'pod' | 'container'> => ({
  pod: breaks('object.spec.?securityContext'),
  container: breaks('c.?securityContext'),
});

export const BASELINE: readonly Rule[] = [
  {
    name: 'host-process',
    why: 'A Windows HostProcess container runs directly on its node.',
    fix: 'remove securityContext.windowsOptions.hostProcess',
    ...atBothLevels((context) => `${context}.?windowsOptions.?hostProcess.orValue(false)`),
    breach: { spec: { hostNetwork: true }, container: { securityContext: { windowsOptions: { hostProcess: true } } } },
  },
  {
    name: 'host-namespaces',
    why: "A Pod in its node's namespaces sees the node's traffic, processes or shared memory.",
    fix: "remove from the Pod's spec, or set to false",
    others: "['hostNetwork', 'hostPID', 'hostIPC'].filter(field, object.spec[?field].orValue(false))",
    breach: { spec: { hostPID: true }, offender: 'hostPID' },
  },
  {
    name: 'privileged',
    why: 'A privileged container has every device and capability of its node.',
    fix: 'remove securityContext.privileged, or set it to false',
    container: 'c.?securityContext.?privileged.orValue(false)',
    breach: { container: { securityContext: { privileged: true } } },
  },
  {
    name: 'capabilities',
    why: "Capabilities beyond a runtime's usual set reach outside the container.",
    fix: `keep securityContext.capabilities.add to ${DEFAULT_CAPABILITIES.join(', ')}`,
    variables: { allowed: celList(DEFAULT_CAPABILITIES) },
    container: 'c.?securityContext.?capabilities.?add.orValue([]).exists(name, !(name in variables.allowed))',
    breach: { container: { securityContext: { capabilities: { add: ['SYS_ADMIN'] } } } },
  },
  {
    name: 'host-path',
    why: "A hostPath volume opens the node's files to the Pod.",
    fix: 'replace hostPath with another type, such as emptyDir or persistentVolumeClaim',
    others: "object.spec.?volumes.orValue([]).filter(v, has(v.hostPath)).map(v, 'volume ' + v.name)",
    breach: { spec: { volumes: [{ name: 'root', hostPath: { path: '/' } }] }, offender: 'volume root' },
  },
  {
    name: 'host-ports',
    why: "A host port listens on the node's own address.",
    fix: 'remove hostPort from its ports, and expose them with a Service',
    container: 'c.?ports.orValue([]).exists(port, port.?hostPort.orValue(0) != 0)',
    breach: { container: { ports: [{ containerPort: 8080, hostPort: 80 }] } },
  },
  {
    name: 'host-probes',
    why: 'A probe or hook with a host makes the kubelet call that address from the node.',
    fix: 'remove host from the httpGet and tcpSocket of its probes and lifecycle hooks',
    container: `[c.?livenessProbe, c.?readinessProbe, c.?startupProbe, c.?lifecycle.?postStart, c.?lifecycle.?preStop]
  .exists(h, h.?httpGet.?host.orValue('') != '' || h.?tcpSocket.?host.orValue('') != '')`,
    breach: { container: { livenessProbe: { httpGet: { host: 'db.example.com', port: 80 } } } },
  },
  {
    name: 'apparmor',
    why: "AppArmor's default profile may be replaced with one of the node's, but not turned off.",
    fix: 'set securityContext.appArmorProfile.type to RuntimeDefault or Localhost, and an AppArmor annotation to runtime/default or localhost/NAME, or remove them',
    variables: { annotations: 'object.metadata.?annotations.orValue({})' },
    ...atBothLevels((context) => `!(${context}.?appArmorProfile.?type.orValue('RuntimeDefault') in ${CONFINED})`),
    others: `variables.annotations.filter(key,
  key.startsWith('container.apparmor.security.beta.kubernetes.io/') &&
  !(variables.annotations[key] in ['', 'runtime/default']) &&
  !variables.annotations[key].startsWith('localhost/')
).map(key, 'annotation ' + key)`,
    breach: { container: { securityContext: { appArmorProfile: { type: 'Unconfined' } } } },
  },
  {
    name: 'selinux',
    why: "An SELinux user, role or type of a Pod's own choice can lift its confinement.",
    fix: 'in securityContext.seLinuxOptions, remove user and role, and keep type to container_t, container_init_t, container_kvm_t or container_engine_t',
    variables: { types: "['', 'container_t', 'container_init_t', 'container_kvm_t', 'container_engine_t']" },
    ...atBothLevels(
      (context) => `!(${context}.?seLinuxOptions.?type.orValue('') in variables.types) ||
${context}.?seLinuxOptions.?user.orValue('') != '' ||
${context}.?seLinuxOptions.?role.orValue('') != ''`,
    ),
    breach: { container: { securityContext: { seLinuxOptions: { type: 'spc_t' } } } },
  },
  {
    name: 'proc-mount',
    why: "The masks on /proc hide the kernel's settings and memory.",
    fix: 'remove securityContext.procMount, or set it to Default',
    container: "c.?securityContext.?procMount.orValue('Default') != 'Default'",
    breach: { spec: { hostUsers: false }, container: { securityContext: { procMount: 'Unmasked' } } },
  },
  {
    name: 'seccomp',
    why: 'An unconfined container can make every system call.',
    fix: 'set securityContext.seccompProfile.type to RuntimeDefault or Localhost',
    ...atBothLevels((context) => `!(${context}.?seccompProfile.?type.orValue('RuntimeDefault') in ${CONFINED})`),
    breach: { container: { securityContext: { seccompProfile: { type: 'Unconfined' } } } },
  },
  {
    name: 'sysctls',
    why: 'All but a few sysctls affect the whole node.',
    fix: "remove from the Pod's securityContext.sysctls",
    variables: { safe: celList(SAFE_SYSCTLS) },
    others: `object.spec.?securityContext.?sysctls.orValue([])
  .filter(s, !(s.name in variables.safe)).map(s, 'sysctl ' + s.name)`,
    breach: {
      spec: { securityContext: { sysctls: [{ name: 'kernel.msgmax', value: '65536' }] } },
      offender: 'sysctl kernel.msgmax',
    },
  },
];

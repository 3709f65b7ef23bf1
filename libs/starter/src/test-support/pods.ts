// Random Pods that the API accepts. Most are one or two steps from a restricted one, so that each control decides alone.
import fc from 'fast-check';

/** `usual`, or one time in `odds` one of the others. */
const mostly = (usual, others, odds = 30) =>
  fc.oneof({ arbitrary: fc.constant(usual), weight: odds - 1 }, { arbitrary: fc.constantFrom(...others), weight: 1 });

const CAPABILITIES = [
  ...'AUDIT_WRITE CHOWN DAC_OVERRIDE FOWNER FSETID KILL MKNOD NET_BIND_SERVICE SETFCAP SETGID SETPCAP'.split(' '),
  ...'SETUID SYS_CHROOT NET_RAW NET_ADMIN SYS_ADMIN SYS_PTRACE BPF ALL CAP_CHOWN chown'.split(' '),
];
const SYSCTLS = [
  ...'kernel.shm_rmid_forced kernel/shm_rmid_forced kernel.msgmax kernel.sem net.core.somaxconn'.split(' '),
  ...`ip_local_port_range ip_local_reserved_ports ip_unprivileged_port_start ping_group_range tcp_fin_timeout
    tcp_keepalive_intvl tcp_keepalive_probes tcp_keepalive_time tcp_rmem tcp_syncookies tcp_wmem tcp_mem ip_forward`
    .split(/\s+/)
    .map((name) => `net.ipv4.${name}`),
];
const VOLUMES = [
  ...[{}, { emptyDir: {} }, { configMap: { name: 'a' } }, { secret: { secretName: 'a' } }, { downwardAPI: {} }],
  ...[{ projected: { sources: [] } }, { csi: { driver: 'a.example.com' } }, { hostPath: { path: '/' } }],
  { persistentVolumeClaim: { claimName: 'a' } },
  { image: { reference: 'data:1' } },
  {
    ephemeral: {
      volumeClaimTemplate: { spec: { accessModes: ['ReadWriteOnce'], resources: { requests: { storage: '1Gi' } } } },
    },
  },
  ...[{ nfs: { server: 'a', path: '/' } }, { gitRepo: { repository: 'a' } }, { flexVolume: { driver: 'a/b' } }],
];
const PROFILES = [{ type: 'RuntimeDefault' }, { type: 'Localhost', localhostProfile: 'a' }, { type: 'Unconfined' }];
const SELINUX = [
  ...['', 'container_t', 'container_init_t', 'container_kvm_t', 'container_engine_t', 'spc_t'].map((type) => ({
    type,
  })),
  ...[{ user: 'root' }, { role: 'sysadm_r' }, { level: 's0:c1' }, {}],
];
const HANDLERS = [undefined, '', 'a.example.com'].flatMap((host) => [
  { httpGet: { port: 80, host } },
  { tcpSocket: { port: 80, host } },
]);

const shared = {
  runAsUser: mostly(undefined, [0, 1, 1000], 15),
  seLinuxOptions: mostly(undefined, SELINUX, 12),
  appArmorProfile: mostly(undefined, PROFILES, 20),
};

export const containerContext = fc
  .record({
    ...shared,
    privileged: mostly(undefined, [true, false]),
    allowPrivilegeEscalation: mostly(false, [true, undefined]),
    runAsNonRoot: mostly(undefined, [true, true, false], 8),
    seccompProfile: mostly(undefined, PROFILES, 10),
    procMount: mostly(undefined, ['Default', 'Unmasked']),
    capabilities: fc.record({
      drop: mostly(['ALL'], [undefined, [], ['all'], ['NET_RAW'], ['NET_RAW', 'ALL']]),
      add: mostly(undefined, [[], ['NET_BIND_SERVICE'], ...CAPABILITIES.map((name) => ['NET_BIND_SERVICE', name])], 8),
    }),
  })
  .map((context) => (context.privileged ? { ...context, allowPrivilegeEscalation: undefined } : context))
  .chain((context) => mostly(context, [undefined, {}], 40));

const handler = mostly(undefined, HANDLERS, 40);
const container = fc.record({
  securityContext: containerContext,
  hostPort: mostly(undefined, [0, 8080]),
  livenessProbe: handler,
  readinessProbe: handler,
  startupProbe: handler,
  lifecycle: fc.record({ postStart: handler, preStop: handler }),
});

const choices = fc.record({
  containers: fc.array(container, { minLength: 1, maxLength: 2 }),
  initContainers: fc.array(container, { maxLength: 1 }),
  volumes: fc.array(mostly({ emptyDir: {} }, VOLUMES, 3), { maxLength: 2 }),
  context: fc.record({
    ...shared,
    runAsNonRoot: mostly(true, [false, undefined, undefined], 8),
    seccompProfile: mostly(PROFILES[0], [...PROFILES, undefined, undefined], 8),
    sysctls: mostly(
      undefined,
      SYSCTLS.map((name) => [{ name, value: '1' }]),
      6,
    ),
  }),
  host: mostly(
    {},
    ['hostNetwork', 'hostPID', 'hostIPC'].flatMap((key) => [{ [key]: true }, { [key]: false }]),
    15,
  ),
  hostUsers: mostly(undefined, [true, false], 10),
  os: mostly(undefined, ['linux', 'windows'], 8),
  hostProcess: mostly(undefined, ['pod', 'containers', 'off']),
  appArmor: mostly(undefined, ['', 'runtime/default', 'localhost/a', 'unconfined'], 15),
});

/** Drops or adds what the API's own validation insists on, since it answers before PodSecurity does. */
function assemble({ containers, initContainers, volumes, context, host, hostUsers, os, hostProcess, appArmor }) {
  if (os === 'linux') hostProcess = undefined;
  if (hostProcess && hostProcess !== 'off') host = { hostNetwork: true };
  const sharesHost = Object.values(host).includes(true);
  const all = [...containers, ...initContainers];
  const isUnmasked = all.some((each) => each.securityContext?.procMount === 'Unmasked');
  if (os === 'windows') [host, appArmor] = [{ hostNetwork: host.hostNetwork }, undefined];

  const fit = (fields, where) => {
    const { runAsNonRoot, appArmorProfile, procMount, sysctls, ...rest } = fields ?? {};
    const linux = {
      ...rest,
      ...(appArmor === undefined && { appArmorProfile }),
      ...(!sharesHost && { procMount, sysctls }),
    };
    const windowsOptions = { [where]: { hostProcess: true }, off: { hostProcess: false } }[hostProcess];
    return (fields || windowsOptions) && { runAsNonRoot, windowsOptions, ...(os !== 'windows' && linux) };
  };
  const build = (each) => {
    const { hostPort, securityContext, ...handlers } = each;
    const index = all.indexOf(each);
    const ports =
      hostPort === undefined ? undefined : [{ containerPort: 8080 + index, hostPort: hostPort && hostPort + index }];
    return {
      name: `c${index}`,
      image: 'app:1',
      ports,
      securityContext: fit(securityContext, 'containers'),
      ...handlers,
    };
  };
  return {
    annotations: appArmor === undefined ? undefined : { 'container.apparmor.security.beta.kubernetes.io/c0': appArmor },
    spec: {
      ...host,
      hostUsers: sharesHost || os === 'windows' ? undefined : isUnmasked ? false : hostUsers,
      os: os && { name: os },
      securityContext: fit(context, 'pod'),
      containers: containers.map(build),
      initContainers: initContainers.map((each) => ({ ...build(each), restartPolicy: 'Always' })),
      volumes: volumes.map((source, index) => ({ name: `v${index}`, ...source })),
    },
  };
}

export const randomPods = (numRuns, seed) =>
  fc.sample(fc.noBias(choices.map(assemble)), { numRuns, seed }).map(({ annotations, spec }, index) => ({
    apiVersion: 'v1',
    kind: 'Pod',
    metadata: { name: `pod-${index}`, annotations },
    spec,
  }));

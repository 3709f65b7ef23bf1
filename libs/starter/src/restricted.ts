// What the restricted level of the Pod Security Standards adds to the baseline, as Kubernetes 1.34 enforces it.
import { atBothLevels, CONFINED } from './baseline.ts';
import { celList, type Rule } from './rule.ts';

const VOLUME_TYPES = [
  ...['configMap', 'csi', 'downwardAPI', 'emptyDir', 'ephemeral', 'image'],
  ...['persistentVolumeClaim', 'projected', 'secret'],
];

export const RESTRICTED: readonly Rule[] = [
  {
    name: 'volume-types',
    why: 'Storage is reached through claims and drivers that the cluster offers, not by its address.',
    fix: `use one of the types ${VOLUME_TYPES.join(', ')}`,
    variables: { types: celList(VOLUME_TYPES) },
    others: `object.spec.?volumes.orValue([])
  .filter(v, !variables.types.exists(source, source in v)).map(v, 'volume ' + v.name)`,
    breach: {
      spec: { volumes: [{ name: 'data', nfs: { server: 'nfs.example.com', path: '/' } }] },
      offender: 'volume data',
    },
  },
  {
    name: 'privilege-escalation',
    why: 'A setuid program must not gain more than its container started with.',
    fix: 'set securityContext.allowPrivilegeEscalation to false',
    linuxOnly: true,
    container: 'c.?securityContext.?allowPrivilegeEscalation.orValue(true)',
    breach: { container: { securityContext: {} } },
  },
  {
    name: 'run-as-non-root',
    why: 'With runAsNonRoot, the kubelet refuses to start an image as root.',
    fix: 'set securityContext.runAsNonRoot to true, on the Pod or on each container, and nowhere to false',
    variables: { inherited: 'object.spec.?securityContext.?runAsNonRoot.orValue(false)' },
    pod: '!object.spec.?securityContext.?runAsNonRoot.orValue(true)',
    container: '!c.?securityContext.?runAsNonRoot.orValue(variables.inherited)',
    breach: { container: { securityContext: { runAsNonRoot: false } } },
  },
  {
    name: 'run-as-user',
    why: 'User 0 is root.',
    fix: 'set securityContext.runAsUser to another user than 0, or remove it',
    ...atBothLevels((context) => `${context}.?runAsUser.orValue(1) == 0`),
    breach: { container: { securityContext: { runAsUser: 0 } } },
  },
  {
    name: 'seccomp-required',
    why: 'A container with no seccomp profile is unconfined on most nodes.',
    fix: 'set securityContext.seccompProfile.type to RuntimeDefault or Localhost, on the Pod or on each container',
    linuxOnly: true,
    variables: { inherited: "object.spec.?securityContext.?seccompProfile.?type.orValue('')" },
    pod: "!(variables.inherited in ['', 'RuntimeDefault', 'Localhost'])",
    container: `!(c.?securityContext.?seccompProfile.?type.orValue(variables.inherited) in ${CONFINED})`,
    breach: { spec: { securityContext: { runAsNonRoot: true } } },
  },
  {
    name: 'drop-capabilities',
    why: 'A container needs no capability, unless it listens on a port below 1024.',
    fix: 'set securityContext.capabilities.drop to [ALL], and add none but NET_BIND_SERVICE',
    linuxOnly: true,
    container: `!('ALL' in c.?securityContext.?capabilities.?drop.orValue([])) ||
c.?securityContext.?capabilities.?add.orValue([]).exists(name, name != 'NET_BIND_SERVICE')`,
    breach: { container: { securityContext: { capabilities: { drop: ['NET_RAW'] } } } },
  },
];

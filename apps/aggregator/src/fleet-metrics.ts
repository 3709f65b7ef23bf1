import { FLEET_PROBLEM_KINDS, type FleetStatus } from '@usher/fleet';
import { Gauge, type Registry } from 'prom-client';

export function addFleetMetrics(registry: Registry, status: () => FleetStatus): void {
  new Gauge({
    name: 'usher_fleet_healthy',
    help: "Whether the fleet's status lists no problem.",
    registers: [registry],
    collect() {
      this.set(Number(status().healthy));
    },
  });
  new Gauge({
    name: 'usher_fleet_problems',
    help: "The problems that the fleet's status lists, by kind.",
    labelNames: ['kind'],
    registers: [registry],
    collect() {
      this.reset();
      for (const kind of FLEET_PROBLEM_KINDS) this.set({ kind }, 0);
      for (const { kind } of status().problems) this.inc({ kind });
    },
  });
  new Gauge({
    name: 'usher_config_drift',
    help: 'Whether any member runs or holds other content than the live version.',
    registers: [registry],
    collect() {
      this.set(Number(status().drift));
    },
  });
  new Gauge({
    name: 'usher_fleet_member_info',
    help: 'Each member of the fleet, with its state: current, drifted or lost.',
    labelNames: ['member', 'role', 'state'],
    registers: [registry],
    collect() {
      this.reset();
      for (const { id, role, state } of status().members) this.inc({ member: id, role, state });
    },
  });
}

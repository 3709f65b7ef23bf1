import type { FleetStatus } from '@usher/fleet';
import { Gauge, type Registry } from 'prom-client';

export function addFleetMetrics(registry: Registry, status: () => FleetStatus): void {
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

export {
  CommandError,
  type MetricFamilies,
  type Role,
  type Service,
  type ServiceContext,
  type ServiceDefinition,
} from './service.ts';

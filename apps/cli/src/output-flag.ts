import { Option } from 'commander';

export const outputOption = (formats: readonly string[] = ['text', 'json']): Option =>
  new Option('-o, --output <format>', 'the form of the report').choices(formats).default('text');

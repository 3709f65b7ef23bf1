// The package's entry point `usher/cel`.
export * from '@usher/cel';

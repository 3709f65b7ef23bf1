// The package's entry point `usher/authorization`.
export * from '@usher/authorization';

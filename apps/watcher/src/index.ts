export { watcher, type WatcherOptions } from './watcher.ts';

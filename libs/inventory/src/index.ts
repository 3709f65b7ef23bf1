export { directInventory, remembering, type DirectOptions } from './direct.ts';
export { filesInventory, type FilesOptions } from './files.ts';
export { isSecret } from './reads.ts';
export { DEFAULT_MAX_BYTES, watchedInventory, type Hold, type WatchedInventory, type WatchOptions } from './watched.ts';

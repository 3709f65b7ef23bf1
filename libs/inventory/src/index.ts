export { directInventory, remembering } from './direct.ts';
export { filesInventory } from './files.ts';
export { isSecret } from './reads.ts';
export { watchedInventory, type Hold, type WatchedInventory } from './watched.ts';

import { createStore } from './store.ts';

const isSelecting = createStore(false);

document.addEventListener('selectionchange', () => {
  const selection = getSelection();
  const now = Boolean(selection && !selection.isCollapsed && selection.anchorNode?.parentElement?.closest('table'));
  if (now !== isSelecting.get()) isSelecting.set(now);
});

/** Whether text in a table is selected. A live list then waits, since its rows would soon leave the page. */
export const useIsSelecting: () => boolean = isSelecting.use;

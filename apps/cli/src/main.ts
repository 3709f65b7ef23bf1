#!/usr/bin/env node
import { loadScript } from './precompiled.ts';

// `usher check` runs at every save and commit, so it has a smaller script of its own.
await loadScript(process.argv[2] === 'check' ? 'check' : 'all').run(process.argv);

import { constants, open } from 'node:fs/promises';

const NEWLINE = Buffer.from('\n');
// Without O_NONBLOCK, opening a pipe that nobody reads would hold a thread, and the process's exit, for ever.
const APPEND = constants.O_WRONLY | constants.O_APPEND | constants.O_CREAT | constants.O_NONBLOCK;

/** Never rejects. `count` lines were written whole; with no `error`, the rest would have passed the cap. */
export type AppendLines = (lines: readonly Buffer[]) => Promise<{ count: number; error?: Error }>;

function countWithin(lines: readonly Buffer[], bytes: number): number {
  const beyond = lines.findIndex((line) => (bytes -= line.length) < 0);
  return beyond < 0 ? lines.length : beyond;
}

async function endsInNewline(path: string, size: number): Promise<boolean> {
  const file = await open(path);
  const { buffer } = await file.read(Buffer.alloc(1), 0, 1, size - 1).finally(() => file.close());
  return buffer.equals(NEWLINE);
}

/** Opens the file for each batch, so that moving it away starts a new one, and several processes can share it. */
export function lineFile(path: string, maxBytes: number): AppendLines {
  // A crash or a full disk can leave half a line, which must not swallow the next one.
  let mayBeCut = true;

  const append: AppendLines = async (lines) => {
    const file = await open(path, APPEND, 0o600);
    try {
      const { size } = await file.stat();
      const lead = mayBeCut && size > 0 && !(await endsInNewline(path, size)) ? NEWLINE : Buffer.alloc(0);
      const fitting = countWithin(lines, maxBytes - size - lead.length);
      if (!fitting) return { count: 0 };

      const batch = Buffer.concat([lead, ...lines.slice(0, fitting)]);
      const { bytesWritten } = await file.write(batch);
      mayBeCut = bytesWritten < batch.length;
      const count = countWithin(lines, bytesWritten - lead.length);
      return mayBeCut ? { count, error: new Error('the disk took only a part of the write') } : { count };
    } finally {
      await file.close();
    }
  };
  return (lines) => append(lines).catch((error: Error) => ({ count: 0, error }));
}

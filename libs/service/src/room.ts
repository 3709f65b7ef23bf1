import type { IncomingMessage, ServerResponse } from 'node:http';
import type { Socket } from 'node:net';

/** One review's share of a room. */
export interface Place {
  /** Whether the room can hold that many more bytes of this review. */
  reserve(bytes: number): boolean;
  leave(): void;
}

/** Gives a place, or nothing when the room is full. */
export type Room = () => Place | undefined;

export function createRoom(maxReviews: number, maxBytes: number): Room {
  let reviews = 0;
  let bytesInRoom = 0;
  return () => {
    if (reviews >= maxReviews) return undefined;
    let held = 0;
    let hasLeft = false;
    reviews++;
    return {
      reserve(bytes) {
        if (hasLeft || bytesInRoom + bytes > maxBytes) return false;
        held += bytes;
        bytesInRoom += bytes;
        return true;
      },
      leave() {
        if (hasLeft) return;
        hasLeft = true;
        reviews--;
        bytesInRoom -= held;
      },
    };
  };
}

const pipelined = new WeakMap<Socket, Set<() => void>>();

/**
 * Calls `onClose` once, when the answer is sent or the caller has hung up. The response to a pipelined request has
 * no socket until its turn, and Node never tells it of a hang-up before that.
 */
export function whenClosed({ socket }: IncomingMessage, response: ServerResponse, onClose: () => void): void {
  if (response.socket) return void response.on('close', onClose);
  const waiting = pipelined.get(socket) ?? new Set();
  if (!pipelined.has(socket)) socket.once('close', () => waiting.forEach((close) => close()));
  const close = (): void => void (waiting.delete(close) && onClose());
  pipelined.set(socket, waiting.add(close));
  response.on('close', close);
}

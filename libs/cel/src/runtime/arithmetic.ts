import {
  Bytes,
  CelError,
  double,
  doubleValue,
  int,
  isInt,
  isList,
  NO_SUCH_OVERLOAD,
  Uint,
  type Int,
  type Result,
  type Value,
} from '../values.ts';
import { ITEM_WORK, type Run } from './run.ts';
import { Duration, duration, Timestamp, timestamp } from './time.ts';

export const INT_OVERFLOW = new CelError('integer overflow');
export const UINT_OVERFLOW = new CelError('unsigned integer overflow');

export function checkedInt(value: bigint): Int | CelError {
  return BigInt.asIntN(64, value) === value ? int(value) : INT_OVERFLOW;
}

export function checkedUint(value: bigint): Uint | CelError {
  return BigInt.asUintN(64, value) === value ? new Uint(value) : UINT_OVERFLOW;
}

const isSafe = Number.isSafeInteger as (value: unknown) => value is number;

function isNumber(value: Value): boolean {
  return isInt(value) || value instanceof Uint || doubleValue(value) !== undefined;
}

/** cel-go names the operator only if the left operand's type has neither that operator nor methods of its own. */
export function mismatch(operator: string, left: Value, leftHasOperator: boolean): CelError {
  const hasMethods = typeof left === 'string' || left instanceof Duration || left instanceof Timestamp;
  return leftHasOperator || hasMethods ? NO_SUCH_OVERLOAD : new CelError(`no such overload: ${operator}`);
}

/** Undefined unless both operands are numbers of one type. */
function numeric(
  left: Value,
  right: Value,
  exact: (left: bigint, right: bigint) => bigint,
  float: (left: number, right: number) => number,
): Result | undefined {
  if (isInt(left) && isInt(right)) return checkedInt(exact(BigInt(left), BigInt(right)));
  if (left instanceof Uint && right instanceof Uint) return checkedUint(exact(left.value, right.value));
  const [a, b] = [doubleValue(left), doubleValue(right)];
  return a === undefined || b === undefined ? undefined : double(float(a, b));
}

export function add(left: Value, right: Value, run: Run): Result {
  if (isSafe(left) && isSafe(right) && isSafe(left + right)) return left + right;
  if (typeof left === 'string') {
    if (typeof right !== 'string') return NO_SUCH_OVERLOAD;
    run.work(left.length + right.length);
    return left + right;
  }
  if (isList(left)) {
    if (!isList(right)) return NO_SUCH_OVERLOAD;
    if (left.length === 0 || right.length === 0) return left.length === 0 ? right : left;
    run.work((left.length + right.length) * ITEM_WORK);
    return [...left, ...right];
  }
  return addOthers(left, right, run);
}

function addOthers(left: Value, right: Value, run: Run): Result {
  if (left instanceof Bytes && right instanceof Bytes) {
    run.work(left.value.length + right.value.length);
    return new Bytes(Buffer.concat([left.value, right.value]));
  }
  if (left instanceof Duration && right instanceof Duration) return duration(left.nanos + right.nanos);
  if (left instanceof Duration && right instanceof Timestamp) return timestamp(left.nanos + right.nanos, right.offset);
  if (left instanceof Timestamp && right instanceof Duration) return timestamp(left.nanos + right.nanos, left.offset);
  return (
    numeric(
      left,
      right,
      (a, b) => a + b,
      (a, b) => a + b,
    ) ?? mismatch('_+_', left, isNumber(left) || left instanceof Bytes)
  );
}

export function subtract(left: Value, right: Value): Result {
  if (isSafe(left) && isSafe(right) && isSafe(left - right)) return left - right;
  if (left instanceof Duration && right instanceof Duration) return duration(left.nanos - right.nanos);
  if (left instanceof Timestamp && right instanceof Timestamp) return duration(left.nanos - right.nanos);
  if (left instanceof Timestamp && right instanceof Duration) return timestamp(left.nanos - right.nanos, left.offset);
  return (
    numeric(
      left,
      right,
      (a, b) => a - b,
      (a, b) => a - b,
    ) ?? mismatch('_-_', left, isNumber(left))
  );
}

export function multiply(left: Value, right: Value): Result {
  // Adding zero turns JavaScript's -0 into the int 0.
  if (isSafe(left) && isSafe(right) && isSafe(left * right)) return left * right + 0;
  return (
    numeric(
      left,
      right,
      (a, b) => a * b,
      (a, b) => a * b,
    ) ?? mismatch('_*_', left, isNumber(left))
  );
}

function dividesByZero(left: Value, right: Value): boolean {
  return isInt(left) ? right === 0 : left instanceof Uint && right instanceof Uint && right.value === 0n;
}

export function divide(left: Value, right: Value): Result {
  if (dividesByZero(left, right)) return new CelError('division by zero');
  if (isSafe(left) && isSafe(right)) return (left - (left % right)) / right + 0;
  return (
    numeric(
      left,
      right,
      (a, b) => a / b,
      (a, b) => a / b,
    ) ?? mismatch('_/_', left, isNumber(left))
  );
}

export function modulo(left: Value, right: Value): Result {
  if (dividesByZero(left, right)) return new CelError('modulus by zero');
  if (isSafe(left) && isSafe(right)) return (left % right) + 0;
  if (left === -(2n ** 63n) && right === -1) return INT_OVERFLOW;
  if (isInt(left) && isInt(right)) return int(BigInt(left) % BigInt(right));
  if (left instanceof Uint && right instanceof Uint) return new Uint(left.value % right.value);
  return mismatch('_%_', left, isInt(left) || left instanceof Uint);
}

export function negate(value: Value): Result {
  if (isInt(value)) return subtract(0, value);
  if (value instanceof Duration) return duration(-value.nanos);
  const float = doubleValue(value);
  return float === undefined ? mismatch('-_', value, typeof value === 'boolean') : double(-float);
}

// Numbers as Python rounds and writes them.

/**
 * Rounds a half to the even number, where Math.round goes up.
 * @param {number} value
 */
export function round(value) {
  const up = Math.round(value);
  return up - value === 0.5 && up % 2 ? up - 1 : up;
}

/**
 * Writes a number as Python's `repr` writes a float, such as 1.0 or 1e-05.
 * @param {number} value
 */
export function float(value) {
  if (Number.isInteger(value)) return value.toFixed(1);
  return Math.abs(value) < 1e-4 ? value.toExponential().replace(/-(\d)$/, "-0$1") : String(value);
}

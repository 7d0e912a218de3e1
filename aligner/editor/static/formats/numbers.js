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

/**
 * Writes a clock such as 01:02:03.456. With no `hourDigits`, its minutes go on past 59.
 * @param {number} seconds
 */
export function formatTime(seconds, point = ".", hourDigits = 2, decimals = 3) {
  const ticks = round(seconds * 10 ** decimals);
  const whole = Math.floor(Math.abs(ticks) / 10 ** decimals);
  const padded = (/** @type {number} */ value, digits = 2) => String(Math.floor(value)).padStart(digits, "0");
  const minutes = hourDigits ? `${padded(whole / 3600, hourDigits)}:${padded((whole / 60) % 60)}` : padded(whole / 60);
  const fraction = padded(Math.abs(ticks) % 10 ** decimals, decimals);
  return `${ticks < 0 ? "-" : ""}${minutes}:${padded(whole % 60)}${point}${fraction}`;
}

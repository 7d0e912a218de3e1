// Mirrors aligner/base/strings.py.

/** @param {string} text */
export const oneLine = (text) => text.replace(/[\p{Cc}\u2028\u2029]+/gu, " ");

/** @param {string} text */
export const squeeze = (text) => oneLine(text).replace(/ {2,}/g, " ");

/** @param {string} text */
export const isAscii = (text) => /^[\0-\x7f]*$/.test(text);

/**
 * Unlike `trimEnd`, it takes Python's view of what a space is.
 * @param {string} text
 */
export const rstrip = (text) => text.replace(/[\p{White_Space}\x1c-\x1f]+$/u, "");

/** @param {string} text */
export const lstrip = (text) => text.replace(/^[\p{White_Space}\x1c-\x1f]+/u, "");

/** @param {string} text */
export const strip = (text) => lstrip(rstrip(text));

/** @param {string} text */
export const lastCharacter = (text) => [...text.slice(-2)].at(-1) ?? "";

/**
 * How many characters a reader sees.
 * @param {string} text
 */
export function nVisible(text) {
  return isAscii(text) ? text.length : [...text.replace(/[\p{Mn}\p{Me}\p{Cf}]/gu, "")].length;
}

// Whether a line's text names its speaker. Mirrors aligner/text/speakers.py.

import { group } from "./patterns.js";

/**
 * @import { Alignment, Line } from "./records.js"
 * @import { Rules } from "./rules.js"
 */

/**
 * What a row of the text may open with as a label, and the name in that.
 * @param {string} text
 * @param {Rules} rules
 */
export function possibleNames(text, rules) {
  const heads = rules.patterns.head.findAll(text);
  return heads.map((head) => ({ label: group(head, "label"), name: group(head, "name") })).filter(({ name }) => name);
}

/**
 * @param {Line} line
 * @param {Rules} rules
 */
export function namesItsSpeaker({ text, speaker }, rules) {
  if (!speaker || !text.includes(speaker)) return false;
  const bare = text.replace(/^[>\-–— ]+/, "");
  if (bare.startsWith(`${speaker}:`) || bare.startsWith(`${speaker}：`)) return true;
  return possibleNames(text, rules).some(({ name }) => name === speaker);
}

/**
 * The speakers whom a label in the text names.
 * @param {Alignment} alignment
 */
export function labelledSpeakers({ lines, rules }) {
  return new Set(lines.filter((line) => line.speaker && namesItsSpeaker(line, rules)).map((line) => line.speaker));
}

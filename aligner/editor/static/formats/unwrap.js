// Takes the line ends of hard-wrapped text out of a result. Mirrors aligner/formats/unwrap.py and text/wrapping.py.

import { bisect } from "./lists.js";
import { group, spanOf } from "./patterns.js";

/** @import { Alignment, Span, Stretch } from "./records.js" */

/**
 * @param {Alignment} alignment
 * @returns {Alignment}
 */
export function unwrapped(alignment) {
  const { text: typed, rules } = alignment;
  /** @type {Map<number, [start: number, text: string]>} By the end of what is replaced. */
  const edits = new Map();
  /** @type {[RegExpExecArray, Span][]} */
  const broken = [];
  for (const { char_start: at, char_end: end } of alignment.lines) {
    const line = typed.slice(at, end);
    if (!line.includes("\n")) continue;
    const placed = (/** @type {RegExpExecArray} */ found) => /** @type {Span} */ (spanOf(found).map((k) => at + k));
    for (const [from, to] of rules.patterns.lineEnd.findAll(line).map(placed)) edits.set(to, [from, " "]);
    for (const [from, to] of rules.patterns.betweenUnspaced.findAll(line).map(placed)) edits.set(to, [from, ""]);
    for (const found of rules.patterns.hyphenated.findAll(line)) broken.push([found, placed(found)]);
  }
  for (const [from, to] of broken.length ? hyphenationSeams(alignment, broken) : []) edits.set(to, [from, ""]);

  const ordered = [...edits].sort(([a], [b]) => a - b);
  const lost = [0];
  let text = "";
  let done = 0;
  for (const [end, [start, added]] of ordered) {
    text += typed.slice(done, start) + added;
    done = end;
    lost.push(end - text.length);
  }
  text += typed.slice(done);

  /** @type {<T extends Stretch>(record: T) => T} */
  const moved = (record) => {
    const [start, end] = [record.char_start, record.char_end].map((at) => at - lost[bisect(ordered, ([k]) => k > at)]);
    return { ...record, text: text.slice(start, end), char_start: start, char_end: end };
  };
  return { ...alignment, text, words: alignment.words.map(moved), lines: alignment.lines.map(moved) };
}

/**
 * Chooses what to take out of each wrapped word. The rest of the text tells "moun-tain" from "well-known".
 * @param {Alignment} alignment
 * @param {[RegExpExecArray, Span][]} broken
 * @returns {Span[]}
 */
function hyphenationSeams({ text, rules }, broken) {
  const edges = new Set(broken.flatMap(([, span]) => span));
  const whole = rules.patterns.wrappedWord.findAll(text).filter((word) => !spanOf(word).some((at) => edges.has(at)));
  const known = new Set(whole.map(([word]) => word.toLowerCase()));
  return broken.flatMap(([found, [start, end]]) => {
    const [head, tail] = ["head", "tail"].map((name) => (group(found, name) ?? "").toLowerCase());
    if (rules.sets.conjunctions.has(tail) || (["and", "or", "to"].includes(tail) && group(found, "pair"))) {
      return [];
    }
    const isPhrase = head.includes("-") || group(found, "compound");
    const isTitle = /^(?:\P{Cased}*[\p{Upper}\p{Lt}]\p{Lower}*(?!\p{Cased}))+\P{Cased}*$/u.test(
      group(found, "tail") ?? "",
    );
    const isCompound = isPhrase || isTitle || known.has(`${head}-${tail}`) || (known.has(head) && known.has(tail));
    const keeps = "-‐".includes(text[start]) && isCompound && !known.has(head + tail);
    return [[keeps ? start + 1 : start, end]];
  });
}

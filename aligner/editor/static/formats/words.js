// Splits text into words and notes. Mirrors aligner/text/words.py, but for labels, which only a whole text can tell.

import { bisect, last, pairwise } from "./lists.js";
import { group, spanOf } from "./patterns.js";

/**
 * @import { Span } from "./records.js"
 * @import { Rules } from "./rules.js"
 * @typedef {{start: number, end: number, isNote: boolean}} TextWord Its offsets count code points.
 */

/**
 * What stands in brackets is one note, as it is in a result where nobody reads it aloud.
 * @param {string} text
 * @param {Rules} rules
 * @returns {TextWord[]}
 */
export function splitWords(text, rules) {
  const notes = rules.patterns.inlineNote.findAll(text);
  /** @type {Span[]} */
  const words = [];
  /** @type {Span[]} */
  let readings = [];
  let done = 0;
  for (const note of notes) {
    const [start, end] = spanOf(note);
    if (group(note, "ruby")) {
      readings.push([start, end]);
      continue;
    }
    words.push(...wordsAround(text, [[done, done], ...readings, [start, start]], rules));
    readings = [];
    done = end;
  }
  words.push(...wordsAround(text, [[done, done], ...readings, [text.length, text.length]], rules));

  const points = (/** @type {number} */ at) => [...text.slice(0, at)].length;
  const found = [...words, ...notes.map(spanOf)].map(([start, end], k) => {
    return { start: points(start), end: points(end), isNote: k >= words.length };
  });
  return found.sort((a, b) => a.start - b.start);
}

/**
 * The words that the text between the `gaps` would have without them. One with a gap inside is cut in two there.
 * @param {string} text
 * @param {Span[]} gaps
 * @param {Rules} rules
 */
function wordsAround(text, gaps, rules) {
  const { patterns } = rules;
  const kept = pairwise(gaps).map(([[, start], [end]]) => ({ start, text: text.slice(start, end) }));
  const offsets = [0];
  for (const part of kept) offsets.push(last(offsets) + part.text.length);
  const isSpoken = (/** @type {string} */ piece) => patterns.spoken.search(piece.replaceAll("ℹ", "").normalize());

  /** @type {Span[]} */
  const words = [];
  const bare = kept.map((part) => part.text).join("");
  for (const { 0: token, index } of bare.matchAll(/[^\p{White_Space}\x1c-\x1f]+/gu)) {
    let end = index;
    for (const piece of patterns.unspaced.search(token)
      ? dictionaryWords(token, rules)
      : token.split(patterns.dash.anywhere)) {
      const start = end;
      end += piece.length;
      if (!isSpoken(piece)) continue;
      for (let k = bisect(offsets, (at) => at > start) - 1; offsets[k] < end; k++) {
        const shift = kept[k].start - offsets[k];
        /** @type {Span} */
        const span = [Math.max(start, offsets[k]) + shift, Math.min(end, offsets[k + 1]) + shift];
        if (isSpoken(text.slice(...span))) words.push(span);
      }
    }
  }
  return words;
}

/**
 * Splits a token of a script with no spaces by the browser's dictionary, which need not be that of Python's ICU.
 * Chromium's is nearly the same. Firefox has ICU4X, which often cuts Japanese, Thai and Burmese elsewhere.
 * @param {string} token
 * @param {Rules} rules
 */
function dictionaryWords(token, rules) {
  /** @type {string[]} */
  const pieces = [];
  let opening = "";
  for (const { segment } of new Intl.Segmenter("und", { granularity: "word" }).segment(token)) {
    if (/[\p{L}\p{N}]/u.test(segment)) {
      pieces.push(opening + segment);
      opening = "";
    } else if (pieces.length && !opening && !rules.patterns.opens.match(segment)) {
      pieces[pieces.length - 1] += segment;
    } else {
      opening += segment;
    }
  }
  return [...pieces, opening];
}

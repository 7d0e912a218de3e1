// What the page uses of this folder, whose modules do what Python's writers do. They touch no
// element, and tests/editor/test_formats.py holds both to the same cases.

import { lengthOf, lineOf, sourceFormat } from "./cue.js";
import { makeCues } from "./cues.js";
import { bisect, last } from "./lists.js";
import { spanOf } from "./patterns.js";
import { opened } from "./records.js";
import { rulesFrom } from "./rules.js";
import { nVisible, squeeze } from "./strings.js";
import { srt, vtt } from "./subtitles.js";
import { textgrid } from "./textgrid.js";
import { unwrapped } from "./unwrap.js";
import { splitWords } from "./words.js";

/**
 * @import { Cue } from "./cue.js"
 * @import { Alignment, Stored } from "./records.js"
 * @import { Given } from "./rules.js"
 *
 * @typedef {{maxChars?: number, maxRows?: number, maxSeconds?: number, fps?: number}} Limits As `align convert` has.
 *
 * @typedef {object} Row
 * @property {string} text As it is shown, with any label and no tags.
 * @property {number} length In the characters that a reader sees.
 * @property {number} first The index of its first word. A note may stand in several rows.
 * @property {number} last That of its last, which is less than `first` if it has none.
 *
 * @typedef {object} ShownCue
 * @property {number} start
 * @property {number} end
 * @property {string | null} speaker
 * @property {number} line The index of the line that it starts in.
 * @property {number} first
 * @property {number} last
 * @property {Row[]} rows
 * @property {number} length
 * @property {number} speed In characters a second.
 * @property {boolean} isTooFast
 *
 * @typedef {object} Layout
 * @property {boolean} kept Whether the transcript was subtitles, whose cues are kept.
 * @property {number} maxChars In a row.
 * @property {number} maxRows
 * @property {number} maxSeconds
 * @property {number} maxSpeed
 * @property {ShownCue[]} cues In order of start.
 */

const WRITERS = { srt, vtt, textgrid };

export class Formats {
  /** @param {Given} given */
  constructor(given) {
    this.rules = rulesFrom(given);
  }

  /**
   * The text of the file that `align convert` would write.
   * @param {Stored} stored
   * @param {keyof typeof WRITERS} format
   * @param {Limits} [limits]
   */
  write(stored, format, limits) {
    const text = WRITERS[format](this.#open(stored, limits));
    return text.replace(/\p{Cs}/gu, (half) => `\\u${half.charCodeAt(0).toString(16)}`); // which UTF-8 cannot hold
  }

  /**
   * The cues that the SRT has.
   * @param {Stored} stored
   * @param {Limits} [limits]
   * @returns {Layout}
   */
  layout(stored, limits) {
    const alignment = this.#open(stored, limits);
    const { maxChars, maxRows, maxSeconds, maxSpeed, fps } = alignment.rules.numbers;
    const cues = makeCues(alignment).map((cue) => {
      const { start, end } = cue;
      const line = lineOf(cue);
      const rows = rowsOf(alignment, cue);
      const length = lengthOf(alignment, cue);
      return {
        start,
        end,
        speaker: line.speaker ?? null,
        line: bisect(alignment.lines, (other) => other.char_start > line.char_start) - 1,
        first: rows[0].first,
        last: last(rows).last,
        rows,
        length,
        speed: length / Math.max(end - start, 0.001),
        isTooFast: end - start + 1 / (fps ?? 1000) < length / maxSpeed,
      };
    });
    return { kept: Boolean(sourceFormat(alignment)), maxChars, maxRows, maxSeconds, maxSpeed, cues };
  }

  /**
   * The words and notes of a text, but for speakers' labels.
   * @param {string} text
   */
  words(text) {
    return splitWords(text, this.rules);
  }

  /**
   * @param {Stored} stored
   * @param {Limits} [limits]
   */
  #open(stored, limits = {}) {
    const numbers = { ...this.rules.numbers };
    for (const [name, value] of Object.entries(limits)) if (value != null) numbers[name] = checked(name, value);
    const alignment = opened(stored, { ...this.rules, numbers });
    return stored.made_with.lines ? unwrapped(alignment) : alignment;
  }
}

/**
 * Throws an error for the user if Python would refuse this limit.
 * @param {string} name
 * @param {number} value
 */
function checked(name, value) {
  if (name === "fps" && !(value >= 1 && value <= 1000)) {
    throw new RangeError(`The frame rate must be from 1 to 1000, not ${value}.`);
  }
  if (!(value > 0 && value < Infinity)) throw new RangeError(`A limit must be more than zero, not ${value}.`);
  if ((name === "maxChars" || name === "maxRows") && !Number.isInteger(value)) {
    throw new RangeError(`A number of characters or rows must be whole, not ${value}.`);
  }
  return value;
}

/**
 * @param {Alignment} alignment
 * @param {Cue} cue
 */
function rowsOf({ text, words }, cue) {
  /** @type {Row[]} */
  const rows = [];
  for (const { gap, label, rows: own } of cue.parts) {
    const [[from, to]] = own;
    const typed = cue.kept ? [...text.slice(from, to).matchAll(/\S(?:[^\n]*\S)?/g)].map(spanOf) : [];
    for (const [k, [start, end]] of (typed.length ? typed.map(([a, b]) => [from + a, from + b]) : own).entries()) {
      const goesOn = !k && gap !== "\n" ? rows.pop() : undefined;
      const shown = (goesOn ? goesOn.text + gap : "") + (k ? "" : label) + squeeze(text.slice(start, end));
      const first = goesOn?.first ?? bisect(words, (word) => word.char_end > start);
      const after = bisect(words, (word) => word.char_start >= end);
      rows.push({ text: shown, length: nVisible(shown), first, last: after - 1 });
    }
  }
  return rows;
}

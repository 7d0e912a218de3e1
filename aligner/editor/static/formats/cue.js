// A cue, as the writers are given it. Mirrors aligner/formats/subtitles/cue.py.

import { last } from "./lists.js";
import { isTimed } from "./records.js";
import { nVisible, squeeze } from "./strings.js";

/**
 * @import { Chunk } from "./breaks.js"
 * @import { Alignment, Line, Span, Word } from "./records.js"
 *
 * @typedef {object} Part What a cue shows of one line.
 * @property {Line} line
 * @property {Span[]} rows Of the text.
 * @property {string} label A speaker's name or a dash, which is shown before the rows.
 * @property {string} gap What divides it from the part before.
 *
 * @typedef {object} Cue
 * @property {Part[]} parts Several only if a person joined lines.
 * @property {Word[]} words
 * @property {boolean} [kept] It is as it was in a subtitle file, and has one row, which holds its own breaks.
 * @property {Chunk[]} [chunks] If we laid it out.
 * @property {Span} [old] Its times in the subtitle file.
 * @property {number} start
 * @property {number} end
 */

/** @param {Cue} cue */
export const lineOf = (cue) => cue.parts[0].line;

/** @param {Part} part */
export const opensLine = (part) => part.rows[0][0] === part.line.char_start;

/** @param {Word} word */
export const isNote = (word) => word.status === "note";

/** @param {Word[]} words */
export const isUnspoken = (words) => !words.some(isTimed) && !words.every(isNote);

/**
 * How many characters there are to read.
 * @param {Alignment} alignment
 * @param {Cue} cue
 */
export function lengthOf({ text }, cue) {
  const shown = cue.parts.map(({ gap, label, rows }) => gap + label + text.slice(rows[0][0], last(rows)[1]));
  return nVisible(squeeze(shown.join("")));
}

/**
 * @param {Cue} cue
 * @returns {Span | null}
 */
export function speechTimes(cue) {
  const speech = cue.words.filter(isTimed);
  if (!speech.length) return null;
  return [Math.min(...speech.map((word) => word.start)), Math.max(...speech.map((word) => word.end))];
}

/**
 * The subtitle format that the transcript came in, if any.
 * @param {Alignment} alignment
 */
export function sourceFormat({ source, rules }) {
  return rules.sets.subtitles.has(source?.format ?? "") ? source?.format : undefined;
}

// A stored result as the other modules here read it. See aligner/result.py and aligner/formats/source.py.

import { bisect } from "./lists.js";

/**
 * @import { Rules } from "./rules.js"
 * @typedef {[start: number, end: number]} Span Of the text, of a list or of time.
 * @typedef {[start: number, end: number, text: string]} Interval
 * @typedef {[offset: number, length: number, typed: string]} Mark
 * @typedef {{text: string, start: number | null, end: number | null, char_start: number, char_end: number}} Stretch
 * @typedef {{text: string, start: number, end: number, stress?: string, tone?: string}} Phone
 * @typedef {{start: number, end: number, speaker?: string}} Filler
 * @typedef {Stretch & {status: string, phones?: Phone[], break?: string}} Word
 * @typedef {Stretch & {speaker?: string | null, language?: string, source?: CueSource | null}} Line
 * @typedef {{name: string, start: number, end: number, intervals?: Interval[], points?: [number, string][]}} Tier
 *
 * @typedef {object} CueSource
 * @property {number} [start]
 * @property {number} [end]
 * @property {string} [id]
 * @property {string} [settings]
 * @property {string} [before]
 * @property {Record<string, string>} [fields]
 * @property {Mark[]} [markup]
 *
 * @typedef {object} Stored
 * @property {string} language
 * @property {number} duration
 * @property {string} verdict
 * @property {Record<string, unknown>} made_with
 * @property {string} text
 * @property {Word[]} words
 * @property {Line[]} lines
 * @property {{start: number, end: number, text: string}[]} untranscribed
 * @property {Filler[]} [fillers]
 * @property {{format?: string, header?: string, footer?: string, start?: number, end?: number, tiers?: Tier[]}} [source]
 *
 * @typedef {Stored & {rules: Rules}} Alignment Its offsets count UTF-16 units, where the stored ones count code points.
 */

/**
 * @param {Stored} stored
 * @param {Rules} rules
 * @returns {Alignment}
 */
export function opened(stored, rules) {
  // For each character that takes two units, its offset in code points.
  const wide = [...stored.text.matchAll(/[\u{10000}-\u{10ffff}]/gu)].map((found, k) => found.index - k);
  if (!wide.length) return { ...stored, rules };
  const unit = (/** @type {number} */ at) => at + bisect(wide, (own) => own >= at);
  const span = (/** @type {Stretch} */ own) => ({ char_start: unit(own.char_start), char_end: unit(own.char_end) });
  const words = stored.words.map((word) => ({ ...word, ...span(word) }));
  const lines = stored.lines.map((line) => {
    /** @type {Mark[] | undefined} */
    const markup = line.source?.markup?.map(([offset, length, typed]) => {
      const at = line.char_start + offset;
      return [unit(at) - unit(line.char_start), unit(at + length) - unit(at), typed];
    });
    return { ...line, ...span(line), source: line.source && { ...line.source, markup } };
  });
  return { ...stored, words, lines, rules };
}

/**
 * For each line, the span of its words' indices.
 * @param {Pick<Stored, "words" | "lines">} alignment
 * @returns {Span[]}
 */
export function wordsByLine({ words, lines }) {
  const from = (/** @type {number} */ at) => bisect(words, (word) => word.char_start >= at);
  return lines.map((line) => [from(line.char_start), from(line.char_end)]);
}

/**
 * @template {{start: number | null, end: number | null}} T
 * @param {T} record
 * @returns {record is T & {start: number, end: number}}
 */
export function isTimed(record) {
  return record.start != null;
}

/** @param {Pick<Stored, "made_with">} alignment */
export const isConverted = (alignment) => "converted_from" in alignment.made_with;

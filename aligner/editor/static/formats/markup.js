// A cue's text as a format wants it typed. Mirrors aligner/formats/subtitles/markup.py.

import { lineOf, sourceFormat } from "./cue.js";
import { clockOf } from "./follow.js";
import { bisect, last, pairwise } from "./lists.js";
import { restamp } from "./restamp.js";
import { oneLine, squeeze, strip } from "./strings.js";
import { translatedTags } from "./styles.js";

/**
 * @import { Cue, Part } from "./cue.js"
 * @import { Alignment, Mark, Span } from "./records.js"
 */

/**
 * The rows of a cue's part, with the styling that it came with.
 * @param {Alignment} alignment
 * @param {Cue} cue
 * @param {Part} part
 * @param {"srt" | "vtt"} format
 * @param {(text: string) => string} escaped
 */
export function spell(alignment, cue, { line, rows, label }, format, escaped) {
  const source = sourceFormat(alignment);
  const { emptyElement } = alignment.rules.patterns;
  /** @type {Mark[]} */
  let own = [];
  if (source === format) own = (line.source?.markup ?? []).filter(([, length]) => cue.kept || !length);
  else if (source) own = translatedTags(alignment, line, format);
  const first = rows[0][0];
  const end = last(rows)[1];
  /** @type {Mark[]} */
  const marks = own.map(([at, length, typed]) => [Math.min(Math.max(line.char_start + at, first), end), length, typed]);
  for (const [above, below] of pairwise(rows)) marks.push([above[1], below[0] - above[1], "\n"]);
  marks.sort((a, b) => a[0] - b[0] || Number(a[1] > 0) - Number(b[1] > 0));

  /** @type {(from: number, to: number) => string} */
  const plain = (from, to) => {
    const text = alignment.text.slice(from, to);
    return (cue.kept ? text.split("\n").map(oneLine) : [squeeze(text)]).map(escaped).join("\n");
  };
  let spelled = escaped(label);
  let done = first;
  for (const [at, length, typed] of marks) {
    spelled += plain(done, at) + typed;
    done = Math.max(done, at + length);
  }
  spelled += plain(done, end);
  while (source && !cue.kept && emptyElement.search(spelled)) spelled = spelled.replace(emptyElement.everywhere, "");
  return spelled;
}

/**
 * A blank row would end the cue.
 * @param {string} text
 */
export const withoutBlankRows = (text) => text.split("\n").filter(strip).join("\n");

/**
 * The cues, and between them what else the transcript's file held, if that was in this format.
 * @param {Alignment} alignment
 * @param {Cue[]} cues
 * @param {"srt" | "vtt"} format
 * @returns {(Cue | string)[]}
 */
export function withTheRest(alignment, cues, format) {
  if (sourceFormat(alignment) !== format) return cues;
  /** @type {[Span, Span][]} */
  const moves = [];
  for (const cue of cues.toReversed()) {
    const { start, end } = lineOf(cue).source ?? {};
    if (start !== undefined && end !== undefined)
      moves.push([
        [start, end],
        [cue.start, cue.end],
      ]);
  }
  const clock = clockOf(moves);
  const offsets = [...cues.map((cue) => lineOf(cue).char_start).sort((a, b) => a - b), Infinity];
  /** @type {Map<number, string[]>} By the offset of the next line that has a cue, which may have moved. */
  const waiting = new Map();
  /** @type {(at: number, block?: string) => void} */
  const wait = (at, block) => {
    const next = offsets[bisect(offsets, (offset) => offset >= at)];
    if (block) waiting.set(next, [...(waiting.get(next) ?? []), restamp(block, clock, alignment.rules)]);
  };
  for (const line of alignment.lines) wait(line.char_start, line.source?.before);
  wait(Infinity, alignment.source?.footer);

  const take = (/** @type {number} */ at) => waiting.get(at)?.splice(0) ?? [];
  return [...cues.flatMap((cue) => [...take(lineOf(cue).char_start), cue]), ...take(Infinity)];
}

// Divides the text into cues and rows, by its lines, the limits, and the breaks that a person wants. Mirrors
// aligner/formats/subtitles/layout.py.

import { Breaker, chunksOf } from "./breaks.js";
import { isNote, isUnspoken, lineOf, sourceFormat } from "./cue.js";
import { last, pairwise, runs } from "./lists.js";
import { passageStarts } from "./order.js";
import { isTimed, wordsByLine } from "./records.js";
import { keepsOldTimes, oldTimes } from "./retime.js";
import { possibleNames } from "./speakers.js";
import { isAscii, lstrip } from "./strings.js";

/**
 * @import { Chunk } from "./breaks.js"
 * @import { Cue, Part } from "./cue.js"
 * @import { Alignment, Line, Span, Word } from "./records.js"
 * @typedef {{line: Line, words: Word[], label: string}} Shown A line that subtitles show.
 */

/** Makes a result's cues, with no times yet. */
export class Layout {
  /** @param {Alignment} alignment */
  constructor(alignment) {
    this.alignment = alignment;
    this.keepsCues = Boolean(sourceFormat(alignment));
    this.old = oldTimes(alignment);
    this.passageStarts = new Set(passageStarts(alignment).map((index) => alignment.words[index]));
  }

  /** Makes all cues, in the text's order. */
  cues() {
    return this.#runs().flatMap((run) => this.#cuesOf(run));
  }

  /**
   * Breaks the chunks into cues and rows that keep the limits.
   * @param {Chunk[]} chunks
   * @returns {Cue[]}
   */
  broken(chunks) {
    return atWantedCues(chunks).flatMap((own) => {
      const breaker = new Breaker(this.alignment, own);
      // No cue ends inside a timed word, so that a converted utterance stays one cue however long.
      const cuts = breaker.cuts().filter((k) => !(own[k].word === own[k - 1]?.word && isTimed(own[k].word)));
      return pairwise([...cuts, own.length]).map(([first, stop]) => {
        const cue = this.#cue(breaker.rows(first, stop).map((row) => own.slice(...row)));
        cue.chunks = own.slice(first, stop);
        cue.old = this.old.get(lineOf(cue));
        return cue;
      });
    });
  }

  /** A label on a line of its own opens the next cue, and a time stamp that opens a line is not shown. */
  *#shownLines() {
    const { alignment } = this;
    const isStamp = (/** @type {Word} */ word) => isNote(word) && alignment.rules.patterns.stamp.fullmatch(word.text);
    let label = "";
    for (const [k, span] of wordsByLine(alignment).entries()) {
      let line = alignment.lines[k];
      const words = alignment.words.slice(...span);
      if (!(this.keepsCues ? line.text : words.length)) continue;
      if (!this.keepsCues && words.every(isNote)) {
        const rest = words.filter((word) => !isStamp(word));
        if (!rest.length) continue;
        const [found] = rest.length === 1 ? possibleNames(line.text, alignment.rules) : [];
        if (found && found.name === line.speaker && found.label === rest[0].text) {
          label = line.text.includes("：") ? `${found.name}：` : `${found.name}: `;
          continue;
        }
      }
      if (!this.keepsCues && isStamp(words[0])) {
        const text = lstrip(alignment.text.slice(words.splice(0, 1)[0].char_end, line.char_end));
        line = { ...line, text, char_start: line.char_end - text.length };
      }
      yield { line, words, label };
      label = "";
    }
  }

  /** Groups the lines that a person joined. A join passes over lines that are left out as unspoken. */
  #runs() {
    /** @type {Shown[][]} */
    const found = [];
    /** @type {Shown[] | null} */
    let open = null;
    for (const shown of this.#shownLines()) {
      const wish = shown.words.length && this.#wish(shown.words[0]);
      if (!this.keepsCues && isUnspoken(shown.words)) {
        found.push([shown]);
      } else if (open && (wish === "row" || wish === "none")) {
        open.push(shown);
      } else {
        found.push([shown]);
        open = shown.words.length ? last(found) : null;
      }
    }
    return found;
  }

  /**
   * No cue runs on into a passage that is said elsewhere.
   * @param {Word} word
   */
  #wish(word) {
    return this.passageStarts.has(word) ? "cue" : breakOf(word);
  }

  /**
   * @param {Shown[]} run
   * @returns {Cue[]}
   */
  #cuesOf(run) {
    const [{ line, label }] = run;
    if (this.keepsCues && (run.length > 1 || run[0].words.slice(1).some(breakOf))) {
      return atWantedCues(this.#chunks(run)).map((own) => this.#reshaped(own));
    }
    const words = this.#stays(line) ? [] : run[0].words;
    const isWhole = this.keepsCues && !words.slice(1).some((word) => this.passageStarts.has(word));
    if (!isWhole && !(run.length === 1 && isUnspoken(words))) return this.broken(this.#chunks(run));
    /** @type {Part} */
    const part = { line, rows: [[line.char_start, line.char_end]], label, gap: "" };
    return [{ parts: [part], words, kept: this.keepsCues, old: this.old.get(line), start: 0, end: 0 }];
  }

  /** @param {Shown[]} run */
  #chunks(run) {
    /** @type {Chunk[]} */
    const chunks = [];
    for (const { line, words, label } of run) {
      const own = chunksOf(this.alignment, line, words);
      own[0].label = label;
      for (const chunk of own) {
        if (chunk.word !== chunks.at(-1)?.word) chunk.wish = this.#wish(chunk.word);
        chunks.push(chunk);
      }
    }
    return chunks;
  }

  /**
   * Makes a cue from a subtitle file's, whose own rows hold wherever a person has not said otherwise.
   * @param {Chunk[]} chunks
   */
  #reshaped(chunks) {
    const rows = [[chunks[0]]];
    for (const [before, chunk] of pairwise(chunks)) {
      const opensRow = this.alignment.text.slice(before.end, chunk.start).includes("\n");
      if (chunk.wish ? chunk.wish === "row" : opensRow) rows.push([]);
      last(rows).push(chunk);
    }
    const cue = this.#cue(rows);
    // Each part gets its share, by length, of the time that its line had.
    const shares = cue.parts.flatMap(({ line, rows }) => {
      const old = this.old.get(line);
      if (!old) return [];
      const size = (/** @type {Span} */ ...span) => [...this.alignment.text.slice(...span)].length;
      const step = (old[1] - old[0]) / size(line.char_start, line.char_end);
      return [[old[0] + step * size(line.char_start, rows[0][0]), old[1] - step * size(last(rows)[1], line.char_end)]];
    });
    if (shares.length)
      cue.old = [Math.min(...shares.map(([start]) => start)), Math.max(...shares.map(([, end]) => end))];
    if (this.#stays(lineOf(cue))) cue.words = [];
    return cue;
  }

  /**
   * @param {Chunk[][]} rows
   * @returns {Cue}
   */
  #cue(rows) {
    const { text, rules } = this.alignment;
    /** @type {Part[]} */
    const parts = [];
    const words = new Set();
    for (const row of rows) {
      for (const chunk of row) words.add(chunk.word);
      for (const [place, own] of runs(row, (chunk) => chunk.line).entries()) {
        const [{ line, label, start }] = own;
        const before = parts.at(-1);
        if (before?.line !== line) {
          const isUnspaced = rules.patterns.breaksAnywhere.match(text[start]);
          const space = before && isUnspaced && !isAscii(text[last(before.rows)[1] - 1]) ? "" : " ";
          parts.push({ line, rows: [], label, gap: before ? (place ? space : "\n") : "" });
        }
        last(parts).rows.push([start, last(own).end]);
      }
    }
    return { parts, words: [...words], start: 0, end: 0 };
  }

  /** @param {Line} line */
  #stays(line) {
    return keepsOldTimes(this.alignment) && this.old.has(line);
  }
}

/**
 * Any other value is the user's own.
 * @param {Word} word
 */
function breakOf(word) {
  return word.break === "cue" || word.break === "row" || word.break === "none" ? word.break : null;
}

/** @param {Chunk[]} chunks */
function atWantedCues(chunks) {
  const cuts = [...chunks.keys()].filter((k) => k && chunks[k].wish === "cue");
  return pairwise([0, ...cuts, chunks.length]).map((span) => chunks.slice(...span));
}

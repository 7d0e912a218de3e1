// Cuts one line into cues and rows. Mirrors aligner/formats/subtitles/breaks.py, down to the order of each sum.

import { bonds, keyOf } from "./bonds.js";
import { isNote } from "./cue.js";
import { last, pairwise } from "./lists.js";
import { spanOf } from "./patterns.js";
import { isTimed } from "./records.js";
import { isAscii, lastCharacter, nVisible, squeeze } from "./strings.js";

/**
 * @import { Alignment, Line, Span, Word } from "./records.js"
 * @import { Grammar, Rules } from "./rules.js"
 *
 * @typedef {object} Chunk A word with its loose punctuation, which is never broken.
 * @property {number} start
 * @property {number} end
 * @property {Word} word
 * @property {Line} line
 * @property {string} label It is shown before the word.
 * @property {"cue" | "row" | "none" | null} wish The break that has to come before it.
 */

/**
 * @param {Alignment} alignment
 * @param {Line} line
 * @param {Word[]} words
 */
export function chunksOf({ text, rules }, line, words) {
  /** @type {Chunk[]} */
  const chunks = [];
  for (const word of words) {
    const isPhrase = isNote(word) || word.text.includes(" ");
    const parts = isPhrase ? [...word.text.matchAll(/[^\p{White_Space}\x1c-\x1f]+/gu)].map(spanOf) : [];
    for (const [start, end] of parts.length ? parts : [[0, word.char_end - word.char_start]]) {
      chunks.push({ start: word.char_start + start, end: word.char_start + end, word, line, label: "", wish: null });
    }
  }
  for (const [a, b] of pairwise(chunks)) [a.end, b.start] = cut(text, a.end, b.start, rules);
  chunks[0].start = line.char_start;
  last(chunks).end = line.char_end;
  return chunks;
}

/**
 * The space to cut at between two words: the last, unless an earlier one ends a row or something opens.
 * @param {string} text
 * @param {number} after
 * @param {number} before
 * @param {Rules} rules
 * @returns {Span}
 */
function cut(text, after, before, rules) {
  if (before === after + 1 && text[after] === " ") return [after, before];
  let [start, end] = [before, before];
  for (const space of text.slice(after, before).matchAll(/(?:(?![\u00a0\u202f])[\p{White_Space}\x1c-\x1f])+/gu)) {
    [start, end] = spanOf(space).map((at) => after + at);
    const mark = text[end] ?? " ";
    const isTurn = "-–—".includes(mark) && rules.sets.sentenceEnds.has(text[start - 1]);
    if (isTurn || space[0].includes("\n") || /[¿¡#\p{Ps}\p{Pi}]/u.test(mark)) break;
  }
  return [start, end];
}

/**
 * Moves a row's end back until it parts no term, unless one term fills the row.
 * @param {boolean[]} bound
 * @param {number} start
 * @param {number} end
 */
function lastFree(bound, start, end) {
  for (let j = end; j > start; j--) if (!bound[j - 1]) return j;
  return end;
}

/** Finds the cheapest cuts by dynamic programming. A span stands for a slice of the chunks. */
export class Breaker {
  /**
   * @param {Alignment} alignment
   * @param {Chunk[]} chunks They have been cut at each wish for a "cue".
   */
  constructor({ text, language, rules }, chunks) {
    this.chunks = chunks;
    this.rules = rules;
    const texts = chunks.map((chunk) => squeeze(text.slice(chunk.start, chunk.end)));
    this.wishes = [...chunks.map((chunk) => chunk.wish), null];
    this.spaces = [...pairwise(chunks).map(([a, b]) => Number(a.end < b.start)), 0];
    this.offsets = [0];
    for (const [k, own] of texts.entries()) {
      this.offsets.push(this.offsets[k] + nVisible(chunks[k].label + own) + this.spaces[k]);
    }
    this.pauses = pausesOf(chunks.map((chunk) => chunk.word));
    const grammar = rules.grammars[chunks[0].line.language ?? language] ?? rules.grammars[language];
    const bound = bonds(texts, grammar, rules);
    this.costs = bound.map((isBound, k) => {
      const [a, b] = [chunks[k], chunks[k + 1]];
      const cost = breakCost(texts[k], texts[k + 1], a, b, this.pauses[k], isBound, grammar, rules);
      return Math.max(0, cost - 12 * Math.min(this.pauses[k], 0.8));
    });
    this.costs.push(0);
    this.reach = chunks.map((_, i) => this.rowEnd(i));
    this.wholeReach = this.reach.map((end, i) => lastFree(bound, i, end));
  }

  /** The chunks that open cues. */
  cuts() {
    const n = this.chunks.length;
    const best = new Float64Array(n + 1).fill(Infinity, 1);
    const cameFrom = new Int32Array(n + 1);
    for (let i = 0; i < n; i++) {
      for (const [j, cost] of this.cuesFrom(i)) {
        if (i === 0 && j === n) return [0];
        if (best[i] + cost < best[j]) {
          best[j] = best[i] + cost;
          cameFrom[j] = i;
        }
      }
    }
    const cuts = [cameFrom[n]];
    while (last(cuts)) cuts.push(cameFrom[last(cuts)]);
    return cuts.reverse();
  }

  /**
   * Breaks a cue into as few rows as will hold it, of about one length.
   * @param {number} first
   * @param {number} stop
   * @returns {Span[]}
   */
  rows(first, stop) {
    let nRows = 0;
    for (let at = first; at < stop; at = this.reach[at]) nRows++;
    if (nRows === 1) return [[first, stop]];
    const even = this.width(first, stop) / nRows;
    /** @type {(i: number, j: number) => number} */
    const rowCost = (i, j) => {
      const isLonely = j - i === 1 && this.width(i, j) < even * 0.7;
      const uneven = (this.width(i, j) - even) / this.rules.numbers.maxChars;
      return 40 * uneven * uneven + 10 * Number(isLonely);
    };

    /** @type {Map<number, {cost: number, edges: number[]}>} */
    const known = new Map();
    /** @type {(i: number, left: number) => {cost: number, edges: number[]}} */
    const cheapest = (i, left) => {
      if (left === 1) return { cost: this.reach[i] >= stop ? rowCost(i, stop) : Infinity, edges: [i, stop] };
      let best = known.get(left * stop + i);
      if (best) return best;
      best = { cost: Infinity, edges: [] };
      for (let j = i + 1; j <= Math.min(this.reach[i], stop - 1); j++) {
        if (this.wishes[j] === "none") continue;
        const rest = cheapest(j, left - 1);
        const cost = rest.cost + rowCost(i, j) + this.costs[j - 1];
        if (cost < best.cost) best = { cost, edges: [i, ...rest.edges] };
      }
      known.set(left * stop + i, best);
      return best;
    };
    return pairwise(cheapest(first, nRows).edges);
  }

  /**
   * Where a row that starts at chunk `i` must end. What is too wide and cannot be broken gets a row to itself.
   * @param {number} i
   */
  rowEnd(i) {
    let end = 0;
    for (let j = i + 1; j <= this.chunks.length; j++) {
      if (end && this.width(i, j) > this.rules.numbers.maxChars) break;
      if (this.wishes[j] !== "none") end = j;
      if (this.wishes[j] === "row") break;
    }
    return end;
  }

  /**
   * Where a cue that starts at chunk `i` ends, if each of its rows goes as far as `rowEnds` lets it.
   * @param {number} i
   * @param {number[]} rowEnds
   */
  cueEnd(i, rowEnds) {
    let end = i;
    for (let n = 0; n < this.rules.numbers.maxRows && end < this.chunks.length; n++) end = rowEnds[end];
    return end;
  }

  /**
   * Every end that a cue starting at chunk `i` can have, and that cue's cost. Only wishes take it past the limits.
   * @param {number} i
   */
  cuesFrom(i) {
    const { maxChars, maxRows, maxSeconds } = this.rules.numbers;
    const { costs } = this.rules;
    const stop = this.cueEnd(i, this.reach);
    const wholeStop = this.cueEnd(i, this.wholeReach);
    const found = [];
    let firstS = null;
    let held = 0;
    for (let j = i + 1; j <= this.chunks.length; j++) {
      const { word } = this.chunks[j - 1];
      let isOver = j > stop;
      if (isTimed(word)) {
        if (firstS === null) firstS = word.start;
        else if (word.end - firstS > maxSeconds) isOver = true;
      }
      if (isOver && found.length) break;
      if (!this.wishes[j]) {
        const unused = Math.max(0, 1 - this.width(i, j) / (maxChars * maxRows));
        const sizeCost = 8 * unused * unused * unused + (j > wholeStop ? costs.termOnTwoRows : 0);
        let cost = costs.cue + held + this.costs[j - 1] + sizeCost;
        cost += costs.orphan * Number(j - i === 1) + costs.noSpeech * Number(firstS === null);
        found.push([j, cost + costs.overLimit * Number(isOver)]);
      }
      held +=
        Math.min(12, 8 * Math.max(0, this.pauses[j - 1] - 0.5)) + 3 * Number(this.costs[j - 1] === costs.sentence);
    }
    return found;
  }

  /**
   * @param {number} i
   * @param {number} j
   */
  width(i, j) {
    return this.offsets[j] - this.offsets[i] - this.spaces[j - 1];
  }
}

/**
 * The silence after each word. One that has notes in it counts before them.
 * @param {Word[]} words
 */
function pausesOf(words) {
  /** @type {number | null} */
  let nextStart = null;
  const pauses = words.toReversed().map((word) => {
    const pause = word.end == null || nextStart == null ? 0 : Math.max(0, nextStart - word.end);
    if (!isNote(word)) nextStart = word.start;
    return pause;
  });
  return pauses.reverse();
}

/**
 * @param {string} left
 * @param {string} right
 * @param {Chunk} first
 * @param {Chunk} second
 * @param {number} pauseS
 * @param {boolean} isBound
 * @param {Grammar} grammar
 * @param {Rules} rules
 */
function breakCost(left, right, first, second, pauseS, isBound, grammar, rules) {
  const { costs, sets, patterns } = rules;
  if (first.word === second.word) return isBound ? costs.bound : costs.insidePhrase;
  if (isNote(first.word) && /[:：]$/.test(left)) return costs.bound;
  if (isNote(second.word) && /[:：]$/.test(second.word.text)) return costs.sentence;
  const isByNote = isNote(first.word) || isNote(second.word);
  if (isBound && !isByNote) return costs.bound;
  let at = left.length - 1;
  while (sets.closers.has(left[at])) at--;
  if (sets.sentenceEnds.has(left[at])) return /^\p{Lower}/u.test(right) ? costs.clause : costs.sentence;
  if (sets.clauseEnds.has(left[at]) || isByNote) return costs.clause;
  if (patterns.breaksAnywhere.match(right) || patterns.breaksAnywhere.match(left.slice(-1))) {
    return pauseS >= rules.numbers.stopS ? costs.sentence : unspacedCost(left, right, first.end < second.start, rules);
  }
  const [before, after] = [keyOf(left), keyOf(right)];
  const trails = grammar.trails.has(after.replace(/[.,;:!?]+$/, ""));
  if (grammar.leans.has(before) || grammar.opens.has(before) || trails) return costs.insidePhrase;
  if (grammar.opens.has(after)) return costs.phrase;
  return costs.anywhere + 2 * Number(before.length <= 3 && isAscii(before));
}

/**
 * @param {string} left
 * @param {string} right
 * @param {boolean} hasSpace
 * @param {Rules} rules
 */
function unspacedCost(left, right, hasSpace, { costs, patterns }) {
  const end = lastCharacter(left);
  if (patterns.particle.match(right)) return hasSpace ? costs.phrase : costs.bound;
  if (!hasSpace && patterns.oneTerm.match(end + right)) return costs.bound;
  if (hasSpace && patterns.breaksAnywhere.match(end) && patterns.breaksAnywhere.match(right)) return costs.clause;
  if (patterns.opensChinesePhrase.fullmatch(left)) return costs.insidePhrase;
  if (patterns.opensChinesePhrase.fullmatch(right) || patterns.hiragana.match(end)) return costs.phrase;
  return patterns.han.fullmatch(left) && patterns.han.fullmatch(right) ? costs.insidePhrase : costs.anywhere;
}

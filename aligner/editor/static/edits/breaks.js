// Shaping cues by the `break` of their words. Each edit lays the cues out again, and adds whatever further breaks it
// takes for the other cues to stay as they were.

/** @import { Layout, ShownCue } from "../formats/formats.js" */

/**
 * A cue as it should be: its first and last word and, if they matter, the words that start its later rows.
 * @typedef {{first: number, last: number, rows?: number[]}} Wanted
 */

/**
 * @param {Edit} edit
 * @param {number} index
 * @param {Word["break"]} wanted
 */
function setBreak(edit, index, wanted) {
  const word = edit.result.words[index];
  if (!word || word.break === wanted) return;
  const { break: _, ...plain } = word;
  edit.splice("words", index, 1, [wanted ? { ...plain, break: wanted } : plain]);
}

/** @param {ShownCue} cue */
function laterRows(cue) {
  return cue.rows.slice(1).map((row) => row.first);
}

/**
 * The cues that have words, in the order of the text.
 * @param {Layout} layout
 */
export function inTextOrder(layout) {
  return layout.cues.filter((cue) => cue.last >= cue.first).sort((a, b) => a.first - b.first);
}

/** Edits to the cues. `layOut` gives those that the result has at that moment. */
export class Shaper {
  /**
   * @param {Edit} edit
   * @param {() => Layout} layOut
   * @param {Layout} layout as it is before the edit
   */
  constructor(edit, layOut, layout) {
    this.edit = edit;
    this.layOut = layOut;
    this.layout = layout;
    this.cues = inTextOrder(layout);
  }

  /** @param {number} index of a word */
  cueOf(index) {
    const cue = this.cues.find(({ first, last }) => first <= index && index <= last);
    if (!cue) throw new Refusal("That word is in no cue.");
    return cue;
  }

  /** @param {number} index of the word that is to start a cue */
  split(index) {
    const cue = this.cueOf(index);
    if (index === cue.first) throw new Refusal("A cue starts there already; choose the word that should start one.");
    setBreak(this.edit, index, "cue");
    const halves = [
      { first: cue.first, last: index - 1 },
      { first: index, last: cue.last },
    ];
    this.hold([cue], halves, "The cue cannot be split there.");
  }

  /**
   * Joins the cue of a word to the next (1) or the previous (-1).
   * @param {number} index
   * @param {number} side
   */
  join(index, side) {
    const at = this.cues.indexOf(this.cueOf(index)) + Math.min(side, 0);
    const [one, other] = [this.cues[at], this.cues[at + 1]];
    if (!one || !other) throw new Refusal(`There is no cue ${side > 0 ? "after" : "before"} this one.`);
    const { maxChars, maxRows } = this.layout;
    const whole = { first: one.first, last: other.last };
    const kept = [...laterRows(one), other.first, ...laterRows(other)];
    const nRows = Math.min(Math.ceil((one.length + 1 + other.length) / maxChars), maxRows);
    const rows = nRows > 1 && kept.length < maxRows ? kept : this.evenRows(whole, nRows);
    this.setRows(whole, rows, kept);
    this.hold([one, other], [{ ...whole, rows }], "These two cues cannot be one.");
  }

  /**
   * Moves the cue's nearest line break to before a word, or takes away the one that is there.
   * @param {number} index
   */
  breakRow(index) {
    const cue = this.cueOf(index);
    if (index === cue.first) throw new Refusal("Choose the word that should start a row.");
    const old = laterRows(cue);
    const nearest = old.toSorted((a, b) => Math.abs(a - index) - Math.abs(b - index))[0];
    const gone = old.includes(index) || cue.rows.length >= this.layout.maxRows ? nearest : undefined;
    const rows = [...old, index].filter((start) => start !== gone).sort((a, b) => a - b);
    this.setRows(cue, rows, old);
    this.hold([cue], [{ first: cue.first, last: cue.last, rows }], "The row cannot be broken there.");
  }

  /**
   * Leaves the cues of some words to the layout again.
   * @param {WordRange} range
   */
  reset([first, last]) {
    const [from, to] = [this.cueOf(first).first, this.cueOf(last).last + 1];
    for (let index = from; index <= to; index++) setBreak(this.edit, index, undefined);
  }

  /**
   * The words at which to break a cue into `n` rows of about one length.
   * @param {Wanted} cue
   * @param {number} n
   */
  evenRows({ first, last }, n) {
    const { words } = this.edit.result;
    const [from, to] = [words[first].char_start, words[last].char_end];
    const inner = Array.from({ length: last - first }, (_, k) => first + 1 + k);
    const starts = Array.from({ length: n - 1 }, (_, k) => {
      const distance = (/** @type {number} */ at) =>
        Math.abs(words[at].char_start - from - ((to - from) * (k + 1)) / n);
      return inner.toSorted((a, b) => distance(a) - distance(b))[0];
    });
    return [...new Set(starts)];
  }

  /**
   * Asks for a cue's rows to start at `rows`, and no longer at `old`.
   * @param {{first: number, last: number}} cue
   * @param {number[]} rows
   * @param {number[]} old
   */
  setRows({ first, last }, rows, old) {
    for (let index = first + 1; index <= last; index++) {
      setBreak(this.edit, index, rows.includes(index) ? "row" : old.includes(index) ? "none" : undefined);
    }
  }

  /**
   * Sees that the cues `old` have become `added`, and that no other has changed. It fixes the edges of those that are
   * not as wanted and, if that is not enough, all that is inside them.
   * @param {ShownCue[]} old
   * @param {Wanted[]} added
   * @param {string} refusal
   */
  hold(old, added, refusal) {
    const others = this.cues.filter((cue) => !old.includes(cue));
    // A word that is longer than a cue, as in a converted file, is in several, and no break can hold those.
    const isWhole = (/** @type {ShownCue} */ cue) => new Set(cue.rows.map((row) => row.first)).size === cue.rows.length;
    const wanted = [...added, ...others.filter(isWhole).map((cue) => ({ ...cue, rows: laterRows(cue) }))];
    for (let round = 0; ; round++) {
      const cues = inTextOrder(this.layOut());
      const found = new Map(cues.map((cue) => [`${cue.first} ${cue.last}`, String(laterRows(cue))]));
      const wrong = wanted.filter(({ first, last, rows }) => {
        const own = found.get(`${first} ${last}`);
        return own === undefined || (rows && own !== String(rows));
      });
      if (!wrong.length) return;
      if (round === 3) throw new Refusal(refusal);
      const [starts, ends] = [new Set(cues.map((cue) => cue.first)), new Set(cues.map((cue) => cue.last))];
      for (const { first, last, rows } of wrong) {
        if (round || !starts.has(first)) setBreak(this.edit, first, "cue");
        if (round || !ends.has(last)) setBreak(this.edit, last + 1, "cue");
        if (!round) continue;
        const length = this.edit.result.words[last].char_end - this.edit.result.words[first].char_start;
        const own = rows ?? this.evenRows({ first, last }, length > this.layout.maxChars ? this.layout.maxRows : 1);
        for (let index = first + 1; index <= last; index++)
          setBreak(this.edit, index, own.includes(index) ? "row" : "none");
      }
    }
  }
}

// When each cue is shown. Mirrors aligner/formats/subtitles/schedule.py, for a clock that counts milliseconds.

import { bisect, last, runs } from "./lists.js";
import { round } from "./numbers.js";

/**
 * @import { Alignment, Span } from "./records.js"
 * @typedef {{speech: Span | null, leastS: number}} Wish A cue's speech (a note has none), and its time to be read.
 */

/** The times that a cue may have: video frames, or else milliseconds. */
export class Grid {
  /** @param {number} [fps] */
  constructor(fps) {
    this.rate = fps || 1000;
    this.gap = fps ? 2 : 0;
    // 23.976 and 29.97 are short for 24000/1001 and 30000/1001.
    const ntsc = round(this.rate * 1.001) / 1.001;
    if (Math.abs(this.rate - ntsc) < 0.005 && !Number.isInteger(this.rate)) this.rate = ntsc;
  }

  /** @param {number} position */
  seconds(position) {
    return round((position * 1000) / this.rate) / 1000;
  }

  /** @param {number} seconds */
  snapped(seconds) {
    return this.seconds(round(seconds * this.rate));
  }

  /**
   * The latest end for a cue that gives way to one starting then.
   * @param {number} startS
   */
  clearOf(startS) {
    return this.seconds(round(startS * this.rate) - this.gap);
  }
}

/**
 * The times of each wish. Those of people who speak at once are scheduled apart, so that neither waits.
 * @param {Wish[]} wishes
 * @param {Alignment} alignment
 * @param {Grid} grid
 * @returns {Span[]}
 */
export function schedule(wishes, alignment, grid) {
  const lanes = lanesOf(wishes);
  /** @type {Span[]} */
  const times = new Array(wishes.length);
  for (const lane of lanes) {
    const own = oneAfterAnother(
      lane.map((k) => wishes[k]),
      alignment,
      grid,
    );
    for (const [n, k] of lane.entries()) times[k] = own[n];
  }
  if (lanes.length < 2) return times;
  const starts = times.map(([start]) => start).sort((a, b) => a - b);
  return times.map(([start, end], k) => {
    const { speech } = wishes[k];
    const over = speech ? grid.snapped(speech[1]) : end;
    const following = starts[bisect(starts, (other) => other >= over)];
    const latest = grid.clearOf(following ?? alignment.duration + alignment.rules.numbers.maxSeconds);
    return [start, latest > start ? Math.min(end, latest) : end];
  });
}

/**
 * Sorts the wishes' indices into lanes. A note stays behind the speech that it follows in the text.
 * @param {Wish[]} wishes
 */
function lanesOf(wishes) {
  /** @type {{speech: Span, rows: number[]}[]} */
  const turns = [];
  /** @type {number[][]} */
  const lanes = [[]];
  for (const [k, { speech }] of wishes.entries()) {
    if (speech) turns.push({ speech, rows: [] });
    (turns.length ? last(turns).rows : lanes[0]).push(k);
  }
  const ends = [0];
  for (const { speech, rows } of turns.sort((a, b) => a.speech[0] - b.speech[0])) {
    let free = ends.findIndex((over) => over <= speech[0] + 1e-6);
    if (free < 0) free = lanes.push([]) - 1;
    lanes[free].push(...rows);
    ends[free] = speech[1];
  }
  return lanes;
}

/**
 * @param {Wish[]} wishes
 * @param {Alignment} alignment
 * @param {Grid} grid
 * @returns {Span[]}
 */
function oneAfterAnother(wishes, alignment, grid) {
  const { maxSeconds } = alignment.rules.numbers;
  const { rate, gap } = grid;
  const times = withNotesPlaced(wishes, alignment, gap / rate);

  // From here on, in frames or milliseconds. Each cue needs one of them, and the gap.
  const step = 1 + gap;
  const starts = times.map(([start]) => round(start * rate));
  starts.push(Math.floor(alignment.duration * rate + 1e-6) + gap);
  for (let k = 1; k < times.length; k++) starts[k] = Math.max(starts[k], starts[k - 1] + step);
  for (let k = times.length - 1; k >= 0; k--) starts[k] = Math.max(Math.min(starts[k], starts[k + 1] - step), k * step);

  const longest = Math.floor(maxSeconds * rate + 1e-6);
  return times.map(([startS, endS], k) => {
    const start = starts[k];
    let end = Math.max(round(endS * rate), start + Math.ceil(wishes[k].leastS * rate - 1e-6));
    if (endS - startS <= maxSeconds) end = Math.min(end, start + longest);
    return [grid.seconds(start), grid.seconds(Math.max(start + 1, Math.min(end, starts[k + 1] - gap)))];
  });
}

/**
 * @param {Wish[]} wishes
 * @param {Alignment} alignment
 * @param {number} gapS
 */
function withNotesPlaced(wishes, { duration, rules }, gapS) {
  /** @type {Span[]} */
  const times = wishes.map((wish) => wish.speech ?? [0, 0]);
  for (const run of runs(wishes.keys(), (k) => !wishes[k].speech)) {
    if (wishes[run[0]].speech) continue;
    const before = times[run[0] - 1];
    const after = times[last(run) + 1];
    let low = before?.[1] ?? 0;
    let high = after?.[0] ?? duration;

    const need = run.length * (rules.numbers.shortestNoteS + gapS);
    const comfort = run.reduce((sum, k) => sum + (wishes[k].leastS + gapS), 0);
    if (before) {
      low = Math.max(low, Math.min(before[0] + wishes[run[0] - 1].leastS + gapS, high - comfort));
      low = Math.max(Math.min(low, high - need), (before[0] + before[1]) / 2);
    }
    if (after && high - low < need) {
      high = Math.min(low + need, (after[0] + after[1]) / 2);
      times[last(run) + 1] = [high, after[1]];
    }

    const room = Math.max(low, high) - low;
    const scale = Math.min(1, room / comfort);
    const spare = (room - comfort * scale) / (run.length + 1);
    for (const k of run) {
      times[k] = [low + spare, low + spare + wishes[k].leastS];
      low += spare + (wishes[k].leastS + gapS) * scale;
    }
  }
  return times;
}

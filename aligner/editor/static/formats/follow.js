// Cues that nobody speaks move with their neighbours. Mirrors aligner/formats/subtitles/follow.py.

import { bisect, compare, last, pairwise, runs } from "./lists.js";

/** @import { Span } from "./records.js" */

/**
 * Fills each null in `now`. `old` is in order of start.
 * @param {Span[]} old
 * @param {(Span | null)[]} now
 * @param {number} breakS Neighbours that moved by amounts further apart have a break between them.
 */
export function follow(old, now, breakS) {
  const rate = drift(old, now);
  const starts = old.map(([start]) => start * rate);
  const lengths = old.map(([start, end]) => Math.max(end - start, 0));
  /** @type {Span[]} */
  const filled = now.map((times) => times ?? [0, 0]);
  for (const run of runs(old.keys(), (k) => !now[k])) {
    if (now[run[0]]) continue;
    const before = run[0] - 1;
    const after = last(run) + 1;
    const shifts = [before, after].filter((k) => old[k]).map((k) => filled[k][0] - starts[k]);
    const low = old[before] ? filled[before][old[before][1] <= old[run[0]][0] ? 1 : 0] : 0;
    const high = old[after] ? filled[after][0] : Infinity;
    let placed = run.map((k) => starts[k] + (shifts[0] ?? 0));
    if (shifts.length === 2) {
      const late = run.map((k) => starts[k] + shifts[1]);
      const fewest = bisect(late, (start) => start >= low);
      const most = bisect(placed, (start) => start >= high);
      if (Math.abs(shifts[1] - shifts[0]) > breakS && fewest <= most) {
        const gaps = pairwise(old.slice(before + fewest, before + most + 2)).map(([a, b]) => b[0] - a[1]);
        const split = fewest + gaps.indexOf(Math.max(...gaps));
        placed = [...placed.slice(0, split), ...late.slice(split)];
      } else {
        const slope = (shifts[1] - shifts[0]) / Math.max(starts[after] - starts[before], breakS);
        placed = placed.map((start, n) => start + slope * (starts[run[n]] - starts[before]));
      }
    }
    const clearS = old[last(run)][1] <= old[after]?.[0] ? lengths[last(run)] : 0;
    const earliest = Math.max(old[before] ? Math.min(filled[before][0], high) : 0, Math.min(low, high));
    const latest = Math.max(earliest, high - clearS);
    placed = placed.map((start) => Math.min(Math.max(start, earliest), latest)).sort((a, b) => a - b);
    for (const [n, k] of run.entries()) filled[k] = [placed[n], placed[n] + lengths[k]];
  }
  return filled;
}

/**
 * The median slope between cues five apart.
 * @param {Span[]} old
 * @param {(Span | null)[]} now
 */
function drift(old, now) {
  const moved = now.flatMap((times, k) => (times ? [[old[k][0], times[0]]] : []));
  const slopes = moved
    .slice(5)
    .flatMap(([c, d], k) => (c > moved[k][0] ? [(d - moved[k][1]) / (c - moved[k][0])] : []));
  slopes.sort((a, b) => a - b);
  const rate = (slopes[(slopes.length - 1) >> 1] + slopes[slopes.length >> 1]) / 2;
  return rate > 0.75 && rate < 1.3 ? rate : 1;
}

/**
 * Makes a function that moves anything else in a file that has times, such as an empty cue, as the nearest cue moved.
 * @param {[old: Span, now: Span][]} moves
 * @returns {(old: Span) => Span}
 */
export function clockOf(moves) {
  const known = new Map(moves.map((move) => [String(move[0]), move]));
  const starts = [...known.values()].map(([old, now]) => [old[0], now[0]]).sort(compare);
  return ([start, end]) => {
    const at = bisect(starts, ([old]) => old >= start);
    const near = starts.slice(Math.max(at - 1, 0), at + 1);
    const [was, now] = near.sort((a, b) => Math.abs(a[0] - start) - Math.abs(b[0] - start))[0] ?? [0, 0];
    const moved = Math.max(0, now + (start - was));
    return known.get(String([start, end]))?.[1] ?? [moved, moved + Math.max(end - start, 0)];
  };
}

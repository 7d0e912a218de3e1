// Where the cues of a subtitle transcript go that nobody speaks. Mirrors parts of subtitles/cues.py and layout.py.

import { lineOf, sourceFormat } from "./cue.js";
import { follow } from "./follow.js";
import { bisect, groups, last, pairwise, runs } from "./lists.js";
import { movedPassages } from "./order.js";
import { isConverted, isTimed } from "./records.js";

/**
 * @import { Cue } from "./cue.js"
 * @import { Grid } from "./schedule.js"
 * @import { Alignment, Line, Span } from "./records.js"
 */

/**
 * Whether the cues stay where they were: if they were only converted, or forced on another recording.
 * @param {Alignment} alignment
 */
export const keepsOldTimes = (alignment) => alignment.verdict === "mismatch" || isConverted(alignment);

/**
 * The times that the lines had in a subtitle file. A cue that had no length is placed as one with no times.
 * @param {Alignment} alignment
 */
export function oldTimes(alignment) {
  const { lyricS, lyricCharacterS } = alignment.rules.numbers;
  const starts = alignment.lines.flatMap((line) => line.source?.start ?? []).sort((a, b) => a - b);
  const earliest = keepsOldTimes(alignment) ? 0 : -Infinity;
  /** @type {Map<Line, Span>} */
  const times = new Map();
  for (const line of sourceFormat(alignment) ? alignment.lines : []) {
    const start = line.source?.start;
    if (start === undefined) continue;
    const next = starts[bisect(starts, (other) => other > start)] ?? Infinity;
    const end =
      line.source?.end ?? Number(Math.min(next, start + lyricS + lyricCharacterS * [...line.text].length).toFixed(3));
    if (end > start || isConverted(alignment)) times.set(line, [Math.max(earliest, start), Math.max(earliest, end)]);
  }
  return times;
}

/**
 * Gives times to the cues that have old ones and no speech. A moved passage's cues tell nothing of the others.
 * @param {Alignment} alignment
 * @param {Cue[]} cues
 * @param {Grid} grid
 */
export function moveUnspoken(alignment, cues, grid) {
  const { words, rules } = alignment;
  const withOld = cues.filter((cue) => cue.old);
  const moved = withOld.length ? movedPassages(alignment) : [];
  const edges = moved.flatMap(([first, after]) => [words[first].char_start, words[after - 1].char_end]);
  const passages = groups(withOld, (cue) => {
    const at = (cue.words.find(isTimed) ?? lineOf(cue)).char_start;
    const place = bisect(edges, (edge) => edge > at);
    return place % 2 ? place : 0;
  });
  const oldOf = (/** @type {Cue[]} */ [cue]) => /** @type {Span} */ (cue.old);
  for (const passage of passages.values()) {
    const lines = runs(passage, (cue) => `${cue.old} ${lineOf(cue).char_start} ${cue.words.some(isTimed)}`);
    const before = lines.sort((a, b) => oldOf(a)[0] - oldOf(b)[0]).map(oldOf);
    /** @type {(Span | null)[]} */
    const spoken = lines.map((own) => {
      const final = last(own).words.findLast(isTimed);
      return final ? [own[0].start, Math.min(last(own).end, final.end)] : null;
    });
    for (const [k, [start, end]] of follow(before, spoken, rules.numbers.breakS).entries()) {
      for (const cue of spoken[k] ? [] : lines[k]) {
        cue.start = grid.snapped(start);
        cue.end = grid.snapped(cue.start + end - start);
      }
    }
    // A spoken cue does not stay on over one that used to follow it.
    for (const [k, [own, [following]]] of pairwise(lines).entries()) {
      const givesWay = before[k][1] <= before[k + 1][0] && !spoken[k + 1] && (spoken[k] || grid.gap);
      const latest = grid.clearOf(following.start);
      if (givesWay && latest > last(own).start) last(own).end = Math.min(last(own).end, latest);
    }
  }
}

// The order in which a result's words are spoken. Mirrors aligner/formats/results/order.py.

import { bisect, compare, groups, last, pairwise } from "./lists.js";
import { isConverted, isTimed, wordsByLine } from "./records.js";
import { rstrip } from "./strings.js";

/**
 * @import { Alignment, Line, Span, Word } from "./records.js"
 * @typedef {[start: number, end: number, index: number]} Timed
 */

/**
 * The passages that are out of place, as spans of the words' indices.
 * @param {Alignment} alignment
 * @returns {Span[]}
 */
export function movedPassages(alignment) {
  /** @type {Span[]} */
  const moved = [];
  for (const runs of tracksWithMoves(alignment).map(runsOf)) {
    const kept = heaviestInOrder(runs);
    for (const [k, run] of runs.entries()) if (!kept.has(k)) moved.push([run[0][2], last(run)[2] + 1]);
  }
  return moved.sort(compare);
}

/**
 * The indices of the words that are not said straight after the word before them in the text.
 * @param {Alignment} alignment
 */
export function passageStarts(alignment) {
  const firsts = [0, ...wordsByLine(alignment).map(([first]) => first)];
  const pairs = tracksWithMoves(alignment).flatMap((track) => pairwise(runsOf(track)));
  const starts = pairs.map(([before, [[, , index]]]) => {
    const firstOfLine = firsts[bisect(firsts, (first) => first > index) - 1];
    return firstOfLine > last(before)[2] ? firstOfLine : index;
  });
  return [...new Set(starts)].sort((a, b) => a - b);
}

/**
 * The lines, divided between passages and in the order spoken.
 * @param {Alignment} alignment
 */
export function linesAsSpoken(alignment) {
  const { words, lines } = alignment;
  const starts = passageStarts(alignment);
  if (!starts.length) return lines;
  /** @type {[number, Line][]} */
  const keyed = [];
  let now = 0;
  for (const [n, [first, after]] of wordsByLine(alignment).entries()) {
    const line = lines[n];
    const cuts = starts.filter((start) => first < start && start < after);
    const offsets = [line.char_start, ...cuts.map((cut) => words[cut].char_start), line.char_end];
    for (const [k, own] of pairwise([first, ...cuts, after]).entries()) {
      const timed = words.slice(...own).filter(isTimed);
      let part = line;
      if (cuts.length && timed.length) {
        const text = rstrip(alignment.text.slice(offsets[k], offsets[k + 1]));
        const place = { char_start: offsets[k], char_end: offsets[k] + text.length };
        part = { ...line, text, start: timed[0].start, end: last(timed).end, ...place };
      }
      now = timed[0]?.start ?? now;
      keyed.push([now, part]);
    }
  }
  return keyed.sort((a, b) => a[0] - b[0]).map(([, line]) => line);
}

/** @param {Word[]} words */
export function timedAmong(words) {
  /** @type {Timed[]} */
  const timed = [];
  for (const [index, word] of words.entries()) if (isTimed(word)) timed.push([word.start, word.end, index]);
  return timed;
}

/**
 * The timed words, each speaker's apart if they may overlap, of the tracks that go back in time.
 * @param {Pick<Alignment, "words" | "lines" | "made_with">} alignment
 */
export function tracksWithMoves(alignment) {
  if (isConverted(alignment)) return [];
  const { words, lines } = alignment;
  const timed = timedAmong(words);
  const goesBack = (/** @type {Timed[]} */ track) => {
    const sure = track.filter(([, , index]) => words[index].status !== "uncertain");
    return sure.some(([start, end], k) => k > 0 && start < sure[k - 1][0] && end <= sure[k - 1][0]);
  };
  if (!goesBack(timed)) return [];
  const isOneVoice = pairwise(timed.toSorted(compare)).every(([a, b]) => a[1] <= b[0]);
  if (isOneVoice && !("speakers" in alignment.made_with)) return [timed];
  const firsts = wordsByLine(alignment).map(([first]) => first);
  const lineOf = (/** @type {Timed} */ word) => bisect(firsts, (first) => first > word[2]) - 1;
  const tracks = groups(timed, (word) => lines[lineOf(word)]?.speaker ?? null);
  const withoutRemarks = (/** @type {Timed[]} */ track) => {
    const remarks = remarksAmong(track, lineOf);
    return track.filter((word) => !remarks.has(lineOf(word)));
  };
  return [...tracks.values()].map(withoutRemarks).filter(goesBack);
}

/**
 * The indices of the lines that are remarks: of two that are said at once, the one with fewer words.
 * @param {Timed[]} track
 * @param {(word: Timed) => number} lineOf
 */
export function remarksAmong(track, lineOf) {
  const byLine = groups(track, lineOf);
  const size = (/** @type {number} */ line) => byLine.get(line)?.length ?? 0;
  const remarks = new Set();
  /** @type {Timed[]} */
  let sounding = [];
  for (const word of track.toSorted(compare)) {
    const line = lineOf(word);
    sounding = sounding.filter(([, end]) => end > word[0]);
    for (const other of sounding.map(lineOf)) {
      if (other !== line) remarks.add((size(other) - size(line) || line - other) < 0 ? other : line);
    }
    sounding.push(word);
  }
  return remarks;
}

/**
 * Divides a track where the next word in the text is not the next in time.
 * @param {Timed[]} track
 */
function runsOf(track) {
  const following = new Map(pairwise(track.toSorted(compare)));
  const runs = [[track[0]]];
  for (const [before, after] of pairwise(track)) {
    if (following.get(before) !== after) runs.push([]);
    last(runs).push(after);
  }
  return runs;
}

/**
 * Chooses the runs with the most words that are in one order in text and time.
 * @param {Timed[][]} runs
 */
function heaviestInOrder(runs) {
  /** @type {{start: number, nWords: number, members: number[]}[]} */
  const chains = [];
  for (const [k, run] of runs.entries()) {
    const start = run[0][0];
    const at = bisect(chains, (chain) => chain.start >= start);
    const nWords = (chains[at - 1]?.nWords ?? 0) + run.length;
    const nOutdone = bisect(chains.slice(at), (chain) => chain.nWords > nWords);
    chains.splice(at, nOutdone, { start, nWords, members: [...(chains[at - 1]?.members ?? []), k] });
  }
  return new Set(last(chains).members);
}

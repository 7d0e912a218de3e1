// Praat's TextGrid. Mirrors aligner/formats/tiers/textgrid_writer.py.

import { float } from "./numbers.js";
import { tiersOf } from "./tiers.js";

/** @import { Alignment, Interval, Tier } from "./records.js" */

/** @param {Alignment} alignment */
export function textgrid(alignment) {
  const source = ["textgrid", "eaf"].includes(alignment.source?.format ?? "") ? alignment.source : {};
  const own = source?.tiers ?? [];
  const ours = tiersOf(
    alignment,
    own.map((tier) => tier.name),
  );
  const { roundingS } = alignment.rules.numbers;
  const start = Math.min(0, source?.start ?? 0, ...own.map((tier) => tier.start));
  const ownEnd = Math.max(source?.end ?? 0, ...own.map((tier) => tier.end));
  let end = [...ours.values()].flat().reduce((most, [, high]) => Math.max(most, high), roundingS);
  end = Math.max(end, alignment.duration);
  if (ownEnd > end - roundingS && ownEnd > start + roundingS) end = ownEnd;

  const origin = start ? float(start) : "0";
  const span = [`xmin = ${origin} `, `xmax = ${float(end)} `];
  /** @type {(kind: string, name: string) => string[]} */
  const head = (kind, name) => [`class = "${kind}" `, `name = ${quoted(name)} `, ...span];
  /** @type {(name: string, intervals: Interval[], opensAtOrigin: boolean) => string[]} */
  const intervalTier = (name, intervals, opensAtOrigin) => [
    ...head("IntervalTier", name),
    `intervals: size = ${intervals.length} `,
    ...intervals.flatMap(([low, high, text], k) => [
      `intervals [${k + 1}]:`,
      `    xmin = ${opensAtOrigin && !k ? origin : float(low)} `,
      `    xmax = ${float(high)} `,
      `    text = ${quoted(text)} `,
    ]),
  ];
  const tiers = own.map((tier) => {
    if (!tier.points) return intervalTier(tier.name, padded(tier, start, end), start < tier.start);
    const points = tier.points.flatMap(([time, text], k) => [
      `points [${k + 1}]:`,
      `    number = ${float(time)} `,
      `    mark = ${quoted(text)} `,
    ]);
    return [...head("TextTier", tier.name), `points: size = ${tier.points.length} `, ...points];
  });
  for (const [name, intervals] of ours) tiers.push(intervalTier(name, tiled(intervals, start, end), true));

  const rows = ['File type = "ooTextFile"', 'Object class = "TextGrid"', "", ...span];
  rows.push("tiers? <exists> ", `size = ${tiers.length} `, "item []: ");
  for (const [k, tier] of tiers.entries()) rows.push([`    item [${k + 1}]:`, ...tier].join("\n        "));
  return `${rows.join("\n")}\n`;
}

/**
 * The transcript's own tier as it came, padded to the span that all tiers must share.
 * @param {Tier} tier
 * @param {number} start
 * @param {number} end
 */
function padded(tier, start, end) {
  const intervals = [...(tier.intervals ?? [])];
  if (start < tier.start) intervals.unshift([start, tier.start, ""]);
  if (tier.end < end) intervals.push([tier.end, end, ""]);
  return intervals;
}

/**
 * A tier that is covered from end to end, with no overlap and no interval of zero length.
 * @param {Interval[]} intervals
 * @param {number} start
 * @param {number} end
 */
function tiled(intervals, start, end) {
  /** @type {Interval[]} */
  const tiles = [];
  let now = start;
  const reach = (/** @type {number} */ time, text = "") => {
    if (time > now) tiles.push([now, time, text]);
    now = Math.max(now, time);
  };
  for (const [low, high, text] of intervals.toSorted((a, b) => a[0] - b[0])) {
    if (low - now > 1e-6) reach(low);
    reach(Math.min(high, end), text);
  }
  reach(end);
  return tiles;
}

/** @param {string} text */
const quoted = (text) => `"${text.replaceAll('"', '""').replaceAll("\0", " ")}"`;

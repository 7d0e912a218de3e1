// Changes the times in what a subtitle file holds between its cues. Mirrors aligner/formats/subtitles/restamp.py.

import { formatTime } from "./numbers.js";

/**
 * @import { Span } from "./records.js"
 * @import { Rules } from "./rules.js"
 */

/**
 * @param {string} block Such as a NOTE or an empty cue.
 * @param {(old: Span) => Span} move
 * @param {Rules} rules
 */
export function restamp(block, move, rules) {
  let inside = (/** @type {number} */ seconds) => seconds;
  const inline = (/** @type {string} */ typed) => {
    const seconds = typed.split(":").reduce((sum, field) => 60 * sum + Math.abs(Number(field)), 0);
    const old = typed.startsWith("-") ? -seconds : seconds;
    return typedLike(typed, old, inside(old));
  };
  const rows = (rules.blocks.get(block) ?? [block]).map((row) => {
    if (typeof row === "string") return row.replace(rules.patterns.inlineTime.everywhere, inline);
    const { times: old, parts } = row;
    const now = move(old);
    const scale = old[1] > old[0] ? (now[1] - now[0]) / (old[1] - old[0]) : 1;
    inside = (seconds) => Math.max(0, now[0] + (seconds - old[0]) * scale);
    return parts[0] + typedLike(parts[1], old[0], now[0]) + parts[2] + typedLike(parts[3], old[1], now[1]) + parts[4];
  });
  return rows.join("");
}

/**
 * Writes `now` with the same point, the same padding, and hours only if `typed` had them or it needs them.
 * @param {string} typed
 * @param {number} old
 * @param {number} now
 */
function typedLike(typed, old, now) {
  if (Math.abs(now - old) < 5e-4) return typed;
  const [first, ...rest] = typed.replace(/^-+/, "").split(":");
  if (!rest.length) return now.toFixed(3);
  const hourDigits = rest.length > 1 || Number(now.toFixed(3)) >= 3600 ? Math.min(first.length, 2) : 0;
  return formatTime(now, typed.includes(",") ? "," : ".", hourDigits, /:\d\d:\d\d\.\d\d$/.test(typed) ? 2 : 3);
}

// Which cues a result gives, and when each is shown. Mirrors aligner/formats/subtitles/cues.py.

import { isNote, isUnspoken, lengthOf, sourceFormat, speechTimes } from "./cue.js";
import { Layout } from "./layout.js";
import { isTimed } from "./records.js";
import { moveUnspoken } from "./retime.js";
import { Grid, schedule } from "./schedule.js";
import { withTurnsMarked } from "./turns.js";

/**
 * @import { Cue } from "./cue.js"
 * @import { Alignment } from "./records.js"
 */

/**
 * Makes the cues in order of start. Unless the format `hasVoices`, a change of speaker is shown in the text.
 * @param {Alignment} alignment
 */
export function makeCues(alignment, hasVoices = false) {
  const { maxSeconds, maxSpeed, shortestS, fps } = alignment.rules.numbers;
  const layout = new Layout(alignment);
  const shown = sourceFormat(alignment) ? layout.cues() : withoutUnspoken(layout.cues());
  const cues = withTurnsMarked(shown, layout, hasVoices);

  const grid = new Grid(fps);
  const timed = cues.filter((cue) => cue.words.some(isTimed) || !cue.old);
  const wishes = timed.map((cue) => ({
    speech: speechTimes(cue),
    leastS: Math.min(Math.max(lengthOf(alignment, cue) / maxSpeed, shortestS), maxSeconds),
  }));
  for (const [k, times] of schedule(wishes, alignment, grid).entries()) [timed[k].start, timed[k].end] = times;
  moveUnspoken(alignment, cues, grid);
  return cues.sort((a, b) => a.start - b.start);
}

/**
 * The cues to show. Notes between two unspoken cues belong to a passage that was left out.
 * @param {Cue[]} cues
 */
function withoutUnspoken(cues) {
  /** @type {Cue[]} */
  const shown = [];
  let notes = [];
  let isAfterUnspoken = false;
  for (const cue of cues) {
    if (cue.words.every((word) => !isTimed(word) && isNote(word))) {
      notes.push(cue);
      continue;
    }
    const isSilent = isUnspoken(cue.words);
    if (!(isSilent && isAfterUnspoken)) shown.push(...notes);
    if (!isSilent) shown.push(cue);
    notes = [];
    isAfterUnspoken = isSilent;
  }
  return [...shown, ...notes];
}

// Shows a change of speaker in a cue's text, by a dash or by name. Mirrors aligner/formats/subtitles/turns.py.

import { lineOf, opensLine, sourceFormat, speechTimes } from "./cue.js";
import { isTimed } from "./records.js";
import { labelledSpeakers, namesItsSpeaker, possibleNames } from "./speakers.js";
import { squeeze, strip } from "./strings.js";

/**
 * @import { Cue } from "./cue.js"
 * @import { Layout } from "./layout.js"
 * @import { Alignment } from "./records.js"
 * @import { Rules } from "./rules.js"
 */

/**
 * Marks each part whose speaker is not that of the one shown before it. Two who share a cue both get a mark.
 * @param {Cue[]} cues
 * @param {Layout} layout
 * @param {boolean} hasVoices Whether the format has a field for the speaker.
 */
export function withTurnsMarked(cues, layout, hasVoices) {
  const { text, rules } = layout.alignment;
  const style = hasVoices ? "none" : usualStyle(layout.alignment);
  const starts = new Map(cues.map((cue) => [cue, speechTimes(cue)?.[0] ?? lineOf(cue).start ?? 0]));
  const marked = new Set();
  let previous = null;
  for (const [cue] of [...starts].sort((a, b) => a[1] - b[1])) {
    const isShared = new Set(cue.parts.flatMap((part) => part.line.speaker ?? [])).size > 1;
    if (isShared) previous = null;
    for (const part of cue.parts) {
      const { speaker } = part.line;
      const isNamed = part.label || (opensLine(part) && namesItsSpeaker(part.line, rules));
      if (!isNamed && !isTimed(part.line)) continue;
      if (speaker && speaker !== previous && !isNamed && (isShared || style !== "none")) {
        const hasMark = [...rules.sets.ownMarks].some((mark) => text.startsWith(mark, part.rows[0][0]));
        if (style === "name") part.label = labelFor(speaker, rules);
        else if (!hasMark) part.label = rules.strings.dash;
        marked.add(cue);
      }
      previous = speaker;
    }
  }
  // A cue is laid out again, now that its mark takes room. One that a person joined stays as it is.
  return cues.flatMap((cue) => {
    if (!marked.has(cue) || !cue.chunks || cue.parts.length > 1) return cue;
    return layout.broken(cue.chunks.with(0, { ...cue.chunks[0], label: cue.parts[0].label }));
  });
}

/**
 * Chooses names, or dashes if the speakers only have numbers. Subtitles that came with speakers get no marks.
 * @param {Alignment} alignment
 */
function usualStyle(alignment) {
  const { lines, rules } = alignment;
  const speakers = [...new Set(lines.filter(isTimed).flatMap((line) => line.speaker || []))];
  if (speakers.length < 2) return "none";
  const source = sourceFormat(alignment);
  if (source && !(rules.strings.diarized in alignment.made_with)) {
    if (rules.sets.withVoices.has(source) || labelledSpeakers(alignment).size) return "none";
  }
  return speakers.every((name) => rules.patterns.numbered.fullmatch(name)) ? "dash" : "name";
}

/**
 * A name that would not be read back as a label goes in brackets.
 * @param {string} speaker
 * @param {Rules} rules
 */
function labelFor(speaker, rules) {
  const name = strip(squeeze(speaker));
  return possibleNames(`${name}: `, rules)[0]?.name === name ? `${name}: ` : `[${name}] `;
}

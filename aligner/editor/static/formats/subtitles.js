// SubRip and WebVTT. Mirrors aligner/formats/subtitles/srt_vtt_writer.py.

import { lineOf, opensLine, sourceFormat } from "./cue.js";
import { makeCues } from "./cues.js";
import { spell, withoutBlankRows, withTheRest } from "./markup.js";
import { formatTime } from "./numbers.js";
import { labelledSpeakers, namesItsSpeaker } from "./speakers.js";
import { oneLine, rstrip, strip } from "./strings.js";

/**
 * @import { Alignment } from "./records.js"
 * @import { Rules } from "./rules.js"
 */

/** @param {Alignment} alignment */
export function srt(alignment) {
  const isSame = sourceFormat(alignment) === "srt";
  const { time } = alignment.rules.patterns;
  // Readers start a new cue at two times, or at one and an arrow.
  const disguised = (/** @type {string} */ row) => {
    return time.findAll(row).length > 1 || row.includes("->") ? row.replace(time.everywhere, "$1\u2060$2") : row;
  };
  const blocks = withTheRest(alignment, makeCues(alignment), "srt").flatMap((cue) => {
    if (typeof cue === "string") return cue.split("\n\n");
    const settings = isSame ? lineOf(cue).source?.settings : null;
    const times = `${formatTime(cue.start, ",")} --> ${formatTime(cue.end, ",")}${settings ? ` ${settings}` : ""}`;
    const text = cue.parts.map((part) => part.gap + spell(alignment, cue, part, "srt", String)).join("");
    return [times, ...withoutBlankRows(text).split("\n").map(disguised)].join("\n");
  });
  return blocks.map((block, k) => `${k + 1}\n${block}\n\n`).join("");
}

/** @param {Alignment} alignment */
export function vtt(alignment) {
  const { rules } = alignment;
  const isSame = sourceFormat(alignment) === "vtt";
  const labelled = isSame ? labelledSpeakers(alignment) : new Set();
  const tagsAll = "speakers" in alignment.made_with && !isSame;
  const blocks = withTheRest(alignment, makeCues(alignment, true), "vtt").map((cue) => {
    if (typeof cue === "string") return cue;
    let text = "";
    for (const [k, part] of cue.parts.entries()) {
      const speaker = part.line.speaker ?? null;
      const isLabelled =
        part.label.replace(/[:： ]+$/, "") === speaker || (opensLine(part) && namesItsSpeaker(part.line, rules));
      const goesOn = k > 0 && speaker === (cue.parts[k - 1].line.speaker ?? null);
      const needsVoice = !(goesOn || labelled.has(speaker) || (isLabelled && !tagsAll));
      const own = withVoice(spell(alignment, cue, part, "vtt", escaped), speaker, needsVoice, rules);
      const nOpen = rules.patterns.voice.findAll(text).length - (text.split("</v>").length - 1);
      if (nOpen > 0 && (!goesOn || rules.patterns.voice.search(own))) text += "</v>".repeat(nOpen);
      text += part.gap + own;
    }
    const old = isSame ? lineOf(cue).source : null;
    const times = rstrip(`${formatTime(cue.start)} --> ${formatTime(cue.end)} ${old?.settings ?? ""}`);
    const rows = [opensLine(cue.parts[0]) && old?.id, times, withoutBlankRows(text).replaceAll("-->", "--&gt;")];
    return rows.filter(Boolean).join("\n");
  });
  return `${[(isSame ? alignment.source?.header : null) ?? "WEBVTT", ...blocks].join("\n\n")}\n`;
}

/**
 * Gives the text a voice tag if it needs one. One that it came with follows a change of its line's speaker.
 * @param {string} text
 * @param {string | null} speaker
 * @param {boolean} needsVoice
 * @param {Rules} rules
 */
function withVoice(text, speaker, needsVoice, rules) {
  const name = strip(oneLine(speaker ?? ""));
  const typed = escaped(name).replaceAll(">", "&gt;").replace(/-+$/, "");
  const voice = rules.patterns.voice.search(text);
  if (!voice) return name && needsVoice ? `<v ${typed}>${text}` : text;
  if (!name || !voice[1] || rules.tables.voices.get(voice[1]) === name) return text;
  const end = voice.index + voice[0].length - 1;
  return text.slice(0, end - voice[1].length) + typed + text.slice(end);
}

/** @param {string} text */
function escaped(text) {
  const safe = text.replaceAll("&", "&amp;").replaceAll("<", "&lt;").replaceAll("{\\", "{&#92;");
  return text.includes("<") ? safe.replaceAll(">", "&gt;") : safe;
}

// Carries a cue's bold, italics, underline and place into another format. Mirrors aligner/formats/subtitles/styles.py.

import { group } from "./patterns.js";
import { strip } from "./strings.js";

/** @import { Alignment, Line, Mark } from "./records.js" */

/**
 * The line's tags in SRT or WebVTT. All that are opened are closed, in the right order.
 * @param {Alignment} alignment
 * @param {Line} line
 * @param {string} format
 */
export function translatedTags({ rules }, line, format) {
  const { styles, patterns } = rules;
  const fields = Object.entries(line.source?.fields ?? {});
  const name = fields.findLast(([key]) => key.toLowerCase() === "style")?.[1] ?? "";
  const own = styles.get(name.replace(/^\*+/, "")) ?? styles.get("Default") ?? { marks: "", place: null };
  const tags = (line.source?.markup ?? []).filter(([, length]) => !length);
  /** @type {Mark[]} */
  const translated = [];

  const placed = tags.map(([, , typed]) => typed.startsWith("{") && patterns.assPlace.search(typed)).find(Boolean);
  let { place } = own;
  if (placed) place = placed[1] === "an" ? placed[2] : (rules.tables.keypad.get(placed[2]) ?? null);
  if (place && format !== "vtt") translated.push([0, 0, `{\\an${place}}`]);

  let usual = own.marks;
  let wanted = usual;
  /** @type {(mark: string, isOn: boolean) => void} */
  const set = (mark, isOn) => {
    wanted = wanted.replaceAll(mark, "") + (isOn ? mark : "");
  };
  const isOn = (/** @type {string} */ value) => value === "1" || Number(value) >= rules.numbers.lightestBold;
  const wantedAt = new Map([[0, wanted]]);
  for (const [offset, , typed] of tags) {
    for (const [, closes, tag] of patterns.htmlTag.findAll(typed)) {
      set(rules.tables.sameTag.get(tag.toLowerCase()) ?? tag.toLowerCase(), !closes);
    }
    for (const tag of patterns.assTag.findAll(typed.startsWith("{") ? typed : "")) {
      const [mark, value, style] = ["mark", "value", "style"].map((key) => group(tag, key) ?? "");
      if (mark) set(mark, value ? isOn(value) : usual.includes(mark));
      else wanted = usual = (styles.get(strip(style)) ?? own).marks;
    }
    wantedAt.set(offset, wanted);
  }
  wantedAt.set(line.text.length, "");

  /** @type {string[]} */
  const opened = [];
  for (const [offset, marks] of wantedAt) {
    while (!opened.every((mark) => marks.includes(mark))) translated.push([offset, 0, `</${opened.pop()}>`]);
    for (const mark of [...marks].filter((each) => !opened.includes(each))) {
      opened.push(mark);
      translated.push([offset, 0, `<${mark}>`]);
    }
  }
  return translated;
}

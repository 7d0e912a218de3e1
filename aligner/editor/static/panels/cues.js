// The tab that shows the text as the cues of its subtitles, and shapes them.

import { inTextOrder, Shaper } from "../edits/breaks.js";
import { chosenWords } from "./tabs.js";

/** @import { Formats, Layout, ShownCue } from "../formats/formats.js" */
/** @import { Tab } from "./tabs.js" */
/** @import { Limits } from "./limits.js" */

const BAND = 16; // the height of a cue in the close view

/**
 * What is wrong with a cue, in a few words each.
 * @param {ShownCue} cue
 * @param {Layout} layout
 */
function faultsOf(cue, { maxChars, maxRows }) {
  const faults = cue.isTooFast ? ["too fast"] : [];
  if (cue.rows.some((row) => row.length > maxChars)) faults.push("too long");
  if (cue.rows.length > maxRows) faults.push("too many rows");
  return faults;
}

/**
 * @param {ShownCue} cue
 * @param {Layout} layout
 * @returns {Paragraph}
 */
function paragraphFor(cue, layout) {
  const faults = faultsOf(cue, layout);
  const lengths = `${cue.rows.map((row) => row.length).join(" + ")} ${cue.length === 1 ? "char" : "chars"}`;
  const speed = `${(cue.end - cue.start).toFixed(1)} s · ${Math.round(cue.speed)} cps`;
  return {
    items: [],
    pieces: [],
    caption: `${clock(cue.start, 2)}\n– ${clock(cue.end, 2)}`,
    aside: [lengths, speed, ...(faults.length ? [faults.join(", ")] : [])],
    look: faults.length ? "cue faulty" : "cue",
  };
}

/**
 * Makes each cue a paragraph, with its rows. What is in no cue stands between them.
 * @param {Outline} outline
 * @param {Layout} layout
 * @returns {Map<ShownCue, Paragraph>}
 */
function arrangeAsCues(outline, layout) {
  const cues = inTextOrder(layout);
  /** @type {Map<ShownCue, Paragraph>} */
  const shown = new Map();
  /** @type {Paragraph[]} */
  const paragraphs = [];
  /** @type {ShownCue | undefined} */
  let open;
  let [next, nWords, speaker] = [0, 0, /** @type {string | null} */ (null)];
  for (const line of outline.paragraphs) {
    let gap = " ";
    for (const piece of line.pieces) {
      if (typeof piece === "string") {
        gap += piece;
        continue;
      }
      while (cues[next]?.last < nWords) next++;
      const isWord = piece.list === "words";
      // Punctuation goes with the word before it, unless it opens its line. Other sound is in a cue if words surround it.
      const staysBehind = piece.list === "chars" && piece !== line.items[0];
      const isInside = cues[next]?.first < nWords + Number(isWord || piece.list === "chars");
      const cue = staysBehind ? open : isInside ? cues[next] : undefined;
      let paragraph = paragraphs.at(-1);
      if (!paragraph || cue !== open || (!cue && piece === line.items[0])) {
        paragraph = cue ? paragraphFor(cue, layout) : { items: [], pieces: [], look: "outside", aside: ["in no cue"] };
        if (cue && piece.speaker !== speaker && piece.kind !== "note") paragraph.speaker = piece.speaker;
        if (cue) shown.set(cue, paragraph);
        paragraphs.push({ ...paragraph, language: line.language });
      } else {
        const opensRow = isWord && cue?.rows.some((row, k) => k && row.first === piece.at);
        paragraph.pieces.push(opensRow ? "\n" : gap.replace(/\s+/g, " "));
      }
      paragraph.items.push(piece);
      paragraph.pieces.push(piece);
      piece.paragraph = paragraphs.length - 1;
      if (cue) speaker = piece.speaker;
      nWords += Number(isWord);
      open = cue;
      gap = "";
    }
  }
  outline.paragraphs = paragraphs;
  return shown;
}

/**
 * @param {Editor} editor
 * @param {() => Formats} formats
 * @param {Limits} limits
 * @returns {Tab}
 */
export function cuesTab(editor, formats, limits) {
  const { review, result } = editor;
  /** @type {{state: unknown[], layout: Layout} | undefined} */
  let last;
  /** @type {Map<ShownCue, Paragraph>} */
  let paragraphs = new Map();
  let captioned = "";

  /** Each edit replaces the lists that it changes, so the layout is made again only after one. */
  function layOut() {
    const state = [result.words, result.lines, result.about, limits.values];
    if (!last?.state.every((part, k) => part === state[k])) {
      last = { state, layout: formats().layout(result.toStored(), limits.values) };
    }
    return last.layout;
  }

  /**
   * @param {string} label
   * @param {(shaper: Shaper, range: WordRange, withShift: boolean) => void} shape
   * @returns {Command}
   */
  const shaping = (label, shape) => (withShift) => {
    const range = chosenWords(editor);
    if (!range) return;
    editor.change(label, (edit) => {
      shape(new Shaper(edit, layOut, layOut()), range, withShift);
      return range;
    });
  };

  /** @param {boolean} backwards */
  function stepFault(backwards) {
    const faulty = [...paragraphs].filter(([cue]) => faultsOf(cue, layOut()).length);
    const ranges = faulty.map(([, { items }]) => ({ first: items[0], last: items[items.length - 1] }));
    const found = review.nextOf(ranges, backwards ? -1 : 1);
    if (found) review.visit(found.first, found.last);
    else review.say("Every cue is within the limits.");
  }

  return {
    edits: {
      splitCue: shaping("Split a cue", (shaper, [first]) => shaper.split(first)),
      joinCues: shaping("Joined two cues", (shaper, [first], withPrevious) =>
        shaper.join(first, withPrevious ? -1 : 1),
      ),
      breakRow: shaping("Moved a line break", (shaper, [first]) => shaper.breakRow(first)),
      resetCue: shaping("Left the breaks to the layout", (shaper, range) => shaper.reset(range)),
    },
    looks: { nextFault: stepFault, openVideo: () => byId("video-file").click() },
    able: () => ({ shape: editor.words.length }),
    arrange(outline) {
      const layout = layOut();
      paragraphs = arrangeAsCues(outline, layout);
      const nFaulty = layout.cues.filter((cue) => faultsOf(cue, layout).length).length;
      setText("cue-facts", `${counted(layout.cues.length, "cue")}${nFaulty ? `, ${nFaulty} to check ›` : ""}`);
      limits.showDefaults(layout);
    },
    draw() {
      const { time, playing } = review.player;
      const at = playing ? undefined : editor.words[0]?.at;
      const isOn = (/** @type {ShownCue} */ cue) =>
        at === undefined ? cue.start <= time && time < cue.end : cue.first <= at && at <= cue.last;
      const rows = layOut()
        .cues.filter(isOn)
        .flatMap((cue) => cue.rows.map((row) => row.text));
      if (rows.join("\n") === captioned) return;
      captioned = rows.join("\n");
      const dir = directionOf(captioned);
      byId("caption").replaceChildren(...rows.map((row) => element("span", { dir }, row)));
    },
    overlay(view) {
      const layout = layOut();
      for (const cue of layout.cues) {
        if (cue.end < view.left || cue.start > view.left + view.span) continue;
        const [from, to] = [Math.round(view.x(cue.start)), Math.round(view.x(cue.end))];
        view.box(faultsOf(cue, layout).length ? "unspoken" : "faint", from + 1, Waveform.RULER, to - from - 2, BAND);
        const text = cue.rows.map((row) => row.text).join(" / ");
        view.drawLabel(text, from + 2, to - 2, Waveform.RULER + BAND / 2, 11, "card");
      }
    },
  };
}

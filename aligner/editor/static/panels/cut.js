// The tab in which words are struck out. While it is shown, the sound plays without them.

import { isStruck, setStruck, struckSpans } from "../edits/striking.js";
import { bisect } from "../formats/lists.js";
import { chosenWords } from "./tabs.js";

/** @import { Tab } from "./tabs.js" */

/**
 * @param {Editor} editor
 * @param {() => void} downloadText
 * @returns {Tab}
 */
export function cutTab(editor, downloadText) {
  const { result, review } = editor;
  const { player } = review;
  /** @type {Word[] | undefined} */
  let planned;
  const chosen = () => editor.words.filter((item) => item.kind !== "note");
  const restores = () => chosen().length > 0 && chosen().every((item) => isStruck(item.record));

  function plan() {
    if (planned === result.words) return;
    planned = result.words;
    player.skips = struckSpans(result);
    const gone = player.skips.reduce((sum, { start, end }) => sum + end - start, 0);
    const lengths = `${clock(result.duration, 1)} becomes about ${clock(result.duration - gone, 1)}`;
    const number = result.words.filter(isStruck).length;
    setText(
      "cut-facts",
      number ? `${counted(number, "word")} struck: ${lengths}` : "Struck words are skipped in play.",
    );
  }

  function strike() {
    if (review.chosen && !chosen().length) {
      return review.say("Only spoken words are struck out; align cut has --fillers and --untranscribed for the rest.");
    }
    const range = chosenWords(editor);
    const indices = chosen().map((item) => item.at);
    if (!range) return;
    const struck = !restores();
    editor.change(struck ? "Struck out" : "Restored", (edit) => {
      setStruck(edit, indices, struck);
      return range;
    });
    plan();
  }

  return {
    edits: { strike, downloadText },
    looks: { hearCut: () => review.hear(true) },
    instead: { remove: "strike" },
    able: () => ({ strike: chosen().length, hearCut: review.chosen }),
    toggle(shown) {
      planned = undefined;
      player.skips = [];
      if (shown) plan();
      if (player.playingOn) player.play(player.time);
    },
    draw() {
      plan();
      setText("strike-label", restores() ? "Restore" : "Strike out");
    },
    overlay(view) {
      const { skips } = player;
      for (let k = bisect(skips, ({ end }) => end > view.left); skips[k]?.start < view.left + view.span; k++) {
        const [from, to] = [view.x(skips[k].start), view.x(skips[k].end)];
        view.box("card", from, Waveform.RULER, to - from, view.floor - Waveform.RULER, 0.7);
        view.box("unspoken", from, Waveform.RULER, to - from, 3);
      }
    },
  };
}

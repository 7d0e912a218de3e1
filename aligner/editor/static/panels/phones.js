// The tab in which a word's phones are heard, moved and relabelled, over the spectrogram.

import { labelOf, withoutPhone, withPhoneLabelled, withPhoneSplit, withPhonesJoined } from "../edits/phones.js";

/** @import { Tab } from "./tabs.js" */

const PIXELS_PER_S = 700; // at which a short phone has room for its label
const STEP_S = 0.005;
const FINE_STEP_S = 0.001;

/**
 * @param {Editor} editor
 * @returns {Tab}
 */
export function phonesTab(editor) {
  const { review, field, result } = editor;
  const { wave } = review;
  let before = { span: wave.ownSpan, hadSpectrogram: false };
  let drawn = "";

  /** The one word that is chosen, if it has a time. */
  function chosenWord() {
    const { first, last } = review.chosen ?? {};
    return first && first === last && first.list === "words" && first.timed ? first : undefined;
  }

  /**
   * Runs a command on the chosen phone, or asks for one.
   * @param {(item: Item, k: number, withShift: boolean) => void} run
   * @returns {Command}
   */
  const onPhone = (run) => (withShift) => {
    const [item, k] = [chosenWord(), review.chosen?.phone];
    if (item && k !== undefined) run(item, k, withShift);
    else review.say("Choose a phone first.");
  };

  /**
   * Makes a step of the word that `make` gives, and chooses its phone `k`.
   * @param {string} label
   * @param {Item} item
   * @param {number} k
   * @param {() => Word} make
   */
  function change(label, { at }, k, make) {
    const work = (/** @type {Edit} */ edit) => {
      setWords(edit, [[at, make()]]);
      return /** @type {WordRange} */ ([at, at]);
    };
    const isDone = editor.change(label, work, { stay: true });
    if (isDone) review.choosePhone(review.outline.words[at], k);
    return isDone;
  }

  /**
   * @param {Item} item
   * @param {number} k
   */
  function visit(item, k) {
    review.choosePhone(item, k);
    review.say("");
    wave.show(item.start, item.end);
    review.hear();
  }

  /** @param {number} direction */
  function step(direction) {
    const item = chosenWord();
    const { length } = item ? phonesOf(item.record) : [];
    const k = (review.chosen?.phone ?? (direction > 0 ? -1 : length)) + direction;
    if (item && k >= 0 && k < length) return visit(item, k);
    review.stepWord(direction);
    const next = chosenWord();
    if (next && next !== item) visit(next, direction > 0 ? 0 : Infinity);
  }

  /**
   * An outer edge is the word's own, and moves as that does.
   * @param {"start" | "end"} side
   * @param {number} direction
   * @returns {Command}
   */
  const nudging = (side, direction) => (fine) => {
    const seconds = direction * (fine ? FINE_STEP_S : STEP_S);
    const [item, k] = [chosenWord(), review.chosen?.phone];
    if (!item || k === undefined)
      return editor.able.nudge ? editor.nudge(side, seconds) : review.say("Choose a phone first.");
    const phones = phonesOf(item.record);
    const [edge, time] = [side === "start" ? k : k + 1, phones[k][side] + seconds];
    const isOuter = edge === 0 || edge === phones.length;
    if (!isOuter) return editor.move(withPhoneMoved(result, item.at, edge, time), item.at);
    const inside =
      side === "start"
        ? Math.min(time, phones[k].end - SHORTEST_PHONE_S)
        : Math.max(time, phones[k].start + SHORTEST_PHONE_S);
    return editor.move(withEdgeMoved(result, item.at, side, inside, editor.linked), item.at);
  };

  function relabel() {
    const item = chosenWord();
    if (!item) return review.say("Choose a phone first.");
    const k = review.chosen?.phone ?? 0;
    review.choosePhone(item, k);
    const [word, phone] = [{ ...item.record, start: item.start, end: item.end }, phonesOf(item.record)[k]];
    const old = phone ? labelOf(phone) : "";
    field.open({ command: "relabelPhone" }, phone ? "Phone" : "Phones, with spaces", old, (typed) => {
      if (typed === old) return true;
      if (!typed) return change("Removed a phone", item, k - 1, () => withoutPhone(word, k));
      return change("Relabelled", item, k, () => withPhoneLabelled(word, k, typed));
    });
  }

  byId("phone-times").addEventListener("click", ({ target, currentTarget, detail }) => {
    const [item, button] = [chosenWord(), /** @type {Element} */ (target).closest("button")];
    if (!item || !button) return;
    if (detail) button.blur();
    visit(item, [.../** @type {Element} */ (currentTarget).children].indexOf(button));
  });

  return {
    looks: { nextPhone: () => step(1), previousPhone: () => step(-1) },
    edits: {
      phoneStartEarlier: nudging("start", -1),
      phoneStartLater: nudging("start", 1),
      phoneEndEarlier: nudging("end", -1),
      phoneEndLater: nudging("end", 1),
      relabelPhone: relabel,
      splitPhone: onPhone((item, k) => change("Split a phone", item, k + 1, () => withPhoneSplit(item.record, k))),
      joinPhones: onPhone((item, chosen, withPrevious) => {
        const k = withPrevious ? chosen - 1 : chosen;
        if (k < 0 || k + 1 >= phonesOf(item.record).length) review.say("Only phones of one word can be joined.");
        else change("Joined two phones", item, k, () => withPhonesJoined(item.record, k));
      }),
      removePhone: onPhone((item, k) => change("Removed a phone", item, k - 1, () => withoutPhone(item.record, k))),
    },
    instead: {
      next: "nextPhone",
      previous: "previousPhone",
      startEarlier: "phoneStartEarlier",
      startLater: "phoneStartLater",
      endEarlier: "phoneEndEarlier",
      endLater: "phoneEndLater",
      correct: "relabelPhone",
      add: "splitPhone",
      splitCue: "splitPhone",
      joinCues: "joinPhones",
      remove: "removePhone",
    },
    able: () => ({ relabelPhone: chosenWord(), phone: review.chosen?.phone !== undefined }),
    toggle(shown) {
      if (shown) before = { span: wave.ownSpan, hadSpectrogram: Boolean(wave.spectrogram) };
      if (Boolean(wave.spectrogram) !== (shown || before.hadSpectrogram)) review.toggleSpectrogram();
      wave.showsPhones = shown;
      wave.ownSpan = shown ? Math.min(before.span, wave.width / PIXELS_PER_S) : before.span;
      const { start = review.player.time, end = start } = review.chosen?.first ?? {};
      wave.show(start, end);
      if (!shown && review.chosen) review.chosen.phone = undefined;
    },
    draw() {
      const item = chosenWord();
      const phones = item ? phonesOf(wave.timesOf(item)) : [];
      const key = JSON.stringify([Boolean(item), phones]);
      const strip = byId("phone-times");
      if (key !== drawn) {
        const cells = phones.map((phone) => {
          const times = `${phone.start.toFixed(3)}\n${Math.round((phone.end - phone.start) * 1000)} ms`;
          return element("button", {}, element("b", {}, labelOf(phone)), element("small", {}, times));
        });
        const hint = item ? "This word has no phones. Relabel types them." : "Choose a word to see its phones' times.";
        strip.replaceChildren(...(cells.length ? cells : [hint]));
      }
      drawn = key;
      for (const [k, cell] of [...strip.children].entries()) {
        const pressed = String(k === review.chosen?.phone);
        if (pressed === "true" && cell.ariaPressed !== pressed)
          cell.scrollIntoView({ block: "nearest", inline: "nearest" });
        cell.ariaPressed = pressed;
      }
    },
  };
}

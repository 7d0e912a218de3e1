import { addSpeech, namingBesideWord, namingInCorrection } from "./edits/naming.js";

/** The commands that change the result. Each works on what is chosen in the review, and is one step to undo. */
class Editor {
  static VERDICTS = { match: "Text matches the audio", partial: "Partial match", mismatch: "The text is not of this audio" };

  constructor(result, review, field) {
    Object.assign(this, { result, review, field, steps: new Steps(result), linked: true, waiting: false });
    this.onchange = this.onoutline = this.onrearrange = () => {};
    this.ask = this.askAgain = () => {}; // run a command: as its key would, and whatever the tab
  }

  /** Shows the result as it now is. */
  update() {
    const { result, review, steps } = this;
    this.field.close();
    this.showOutline();
    const kinds = Map.groupBy(review.outline.items, (item) => item.kind);
    const number = (kind) => kinds.get(kind)?.length ?? 0;
    for (const kind of ["uncertain", "unspoken", "untranscribed"]) setText(`n-${kind}`, String(number(kind)));
    const words = counted(result.words.length - number("note"), "word");
    const order = result.hasMoves ? ["said in another order"] : [];
    setText("facts", [clock(result.duration), words, result.stored.language, ...order].join(" · "));
    const verdict = steps.journal.length ? verdictOf(result) : result.stored.verdict;
    const isKnown = Object.hasOwn(Editor.VERDICTS, verdict);
    const isSilent = !review.outline.timed.some((item) => item.kind !== "filler");
    const isEmpty = isSilent && (verdict === "match" || (verdict === "partial" && !result.words.length));
    setText("verdict", isEmpty ? "No speech was heard" : isKnown ? Editor.VERDICTS[verdict] : verdict);
    byId("verdict").className = isKnown && !isEmpty ? verdict : "partial";
  }

  /** `onoutline` may put the items into other paragraphs. */
  showOutline() {
    const outline = new Outline(this.result);
    this.onoutline(outline);
    this.review.setOutline(outline);
  }

  /** Lays the text out again, and keeps the choice and what is being typed. */
  rearrange() {
    const { review, field } = this;
    const { chosen } = review;
    this.showOutline();
    const again = (old) => old && { first: review.outline.items[old.first.index], last: review.outline.items[old.last.index] };
    const isTypedFor = field.chosen === chosen;
    review.chosen = again(chosen);
    field.chosen = isTypedFor ? review.chosen : field.isOpen ? again(field.chosen) : undefined;
    review.transcript.mark("chosen", review.items);
    const near = review.chosen?.first ?? review.outline.near(review.player.time);
    if (near) review.transcript.reveal(near);
    this.onrearrange();
  }

  /** The chosen words, without the fillers and untranscribed speech among them. */
  get words() {
    return this.review.items.filter((item) => item.list === "words");
  }

  /** The offsets `[from, to]` of the chosen words and punctuation, if any. */
  get span() {
    const written = this.review.items.filter((item) => item.list === "words" || item.list === "chars");
    return written.length ? [written[0].record.char_start, written.at(-1).record.char_end] : undefined;
  }

  /** Which commands can be used now. */
  get able() {
    const { review, steps, words, span, result } = this;
    const { items } = review;
    const said = words.filter((item) => item.kind !== "note");
    return {
      undo: steps.done.length,
      redo: steps.undone.length,
      accept: said.length || (items.length === 1 && items[0].kind === "untranscribed" && items[0].record.text),
      correct: span ? span[1] <= result.lines[result.lineAt(span[0])].char_end : items.length === 1,
      add: items.length || !review.player.playing,
      remove: items.length,
      spoken: said.length,
      realign: said.length,
      nudge: said.some((item) => item.timed),
      doubt: review.outline.doubts.length,
    };
  }

  /** `able` says which buttons can be pressed. */
  offer(able) {
    for (const button of document.querySelectorAll("[data-needs]")) button.disabled = !able[button.dataset.needs];
    setText("spoken-label", this.words.some((item) => item.kind === "unspoken") ? "Spoken" : "Not spoken");
    this.field.followChoice();
  }

  /** Makes a step of `work`, which may return the range of words to choose afterwards. Says whether it changed anything. */
  change(label, work, options = {}) {
    const { review, steps } = this;
    const { chosen } = review;
    const place = chosen ? [chosen.first.index, chosen.last.index] : [Math.ceil(review.place())];
    const last = steps.done.at(-1);
    review.say("");
    let range;
    try {
      if (this.waiting) throw new Refusal("Still waiting for the server.");
      range = steps.record(label, place, work);
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      review.say(error.message);
    }
    if (steps.done.at(-1) === last) return false;
    this.update();
    const { words, items } = review.outline;
    const ends = range?.map((at) => words[Math.min(at, words.length - 1)]) ?? [items[Math.min(place[0], items.length - 1)]];
    review.choose(ends[0], ends.at(-1), options);
    if (review.chosen) review.chosen.unheard = !range;
    review.say(`${label}.`);
    this.onchange();
    return true;
  }

  turn(direction) {
    const step = !this.waiting && (direction < 0 ? this.steps.undo() : this.steps.redo());
    if (!step) return;
    this.update();
    const { items } = this.review.outline;
    this.review.choose(...step.place.slice(0, direction < 0 ? 2 : 1).map((at) => items[Math.min(at, items.length - 1)]));
    this.review.say(`${direction < 0 ? "Undone" : "Redone"}: ${step.label[0].toLowerCase()}${step.label.slice(1)}.`);
    this.onchange();
  }

  /** Opens the field again with what had been typed in it, once the result has been loaded anew. */
  resume(pending) {
    this.field.resume(pending, ({ command, side }) => this.askAgain(command, side < 0));
  }

  /** Gives words to a speaker. Says whether they are now theirs, which they may have been already. */
  give({ name, work }) {
    return this.change(`Given to ${isolated(name)}`, work) || !this.review.message;
  }

  accept() {
    const words = this.words.filter((item) => item.kind !== "note");
    if (!words.length) return this.transcribe(this.review.chosen.first, this.review.chosen.first.record.text.trim());
    this.change("Accepted", (edit) => {
      const open = words.filter((item) => item.kind === "uncertain" || looseSides(item.record).length);
      setWords(edit, open.map(({ at, record, timed }) => [at, pinned(timed ? vouchedFor(record) : record)]));
      return [words[0].at, words.at(-1).at];
    });
  }

  /** Turns a filler or untranscribed speech into words. */
  transcribe({ list, at, record }, typed) {
    return this.change("Added", (edit) => {
      edit.splice(list, at, 1, []);
      return addSpeech(edit, record, typed, list === "untranscribed");
    });
  }

  correct() {
    const { span, result } = this;
    const part = this.review.chosen.first;
    if (!span) {
      const then = (typed) => (typed ? this.transcribe(part, typed) : this.remove());
      return this.field.open({ command: "correct" }, "Words", part.record.text ?? "uh", then);
    }
    const old = wording(result, ...span);
    // A text field cannot hold a cue's line break, so it is shown by a sign.
    const offered = old.replaceAll("\n", "↵");
    this.field.open({ command: "correct" }, "Correct", offered, (typed) => {
      const text = typed.replace(/[ ↵]*↵[ ↵]*/g, "\n").trim();
      if (!text) return this.remove();
      if (text === old || typed === offered) return true;
      const naming = namingInCorrection(result, span, text, old);
      return naming ? this.give(naming) : this.change("Corrected", (edit) => correctText(edit, ...span, text));
    });
  }

  /** Adds after (1) or before (-1) the chosen words, or where the sound has stopped if none is chosen. */
  add(side) {
    const { review, result } = this;
    const { time } = review.player;
    if (review.chosen && !this.words.length) return this.correct();
    const anchor = this.words.at(side > 0 ? -1 : 0) ?? review.outline.at(time).find((item) => item.list === "words");
    const isLoose = anchor && anchor.record.char_end > result.lines[result.lineOf(anchor.at)].char_end;
    if (isLoose) return review.say("This note runs over two lines; add beside another word.");
    const label = anchor ? `Add ${side > 0 ? "after" : "before"}` : `Add at ${clock(time, 1)}`;
    this.field.open({ command: "add", side }, label, "", (typed) => {
      const naming = anchor && namingBesideWord(result, anchor.at, side, typed);
      if (naming) return this.give(naming);
      const end = Math.min(time + usualLength(splitWords(typed, 0)), result.duration);
      const part = { start: roundMs(time), end: roundMs(end) };
      return !typed || this.change("Added", (edit) => (anchor ? addWords(edit, anchor.at, side, typed) : addSpeech(edit, part, typed)));
    });
  }

  remove() {
    const { span } = this;
    const parts = this.review.items.filter((item) => item.list !== "words" && item.list !== "chars").sort((a, b) => b.at - a.at);
    return this.change("Removed", (edit) => {
      for (const { list, at } of parts) edit.splice(list, at, 1, []);
      if (span) removeText(edit, ...span);
    });
  }

  toggleSpoken() {
    const words = this.words.filter((item) => item.kind !== "note");
    const giveTimes = words.some((item) => !item.timed);
    this.change(giveTimes ? "Marked as spoken" : "Marked as not spoken", (edit) => {
      if (giveTimes) markSpoken(edit, words.map((item) => item.at));
      else setWords(edit, words.map(({ at, record }) => [at, pinned(unspoken(record))]));
      return [words[0].at, words.at(-1).at];
    });
  }

  /** Applies what `withEdgeMoved` or `withPhoneMoved` gave, and plays the words from `first` to `last`. */
  move(moved, first, last = first) {
    const { review } = this;
    const phone = review.chosen?.phone;
    const work = (edit) => {
      setMoved(edit, moved);
      return [first, last];
    };
    if (!this.change("Moved", work, { stay: true })) return;
    if (phone !== undefined) review.choosePhone(review.chosen.first, phone);
    review.hear();
  }

  nudge(side, seconds) {
    const timed = this.words.filter((item) => item.timed);
    const { at, record } = timed.at(side === "start" ? 0 : -1);
    this.move(withEdgeMoved(this.result, at, side, record[side] + seconds, this.linked), timed[0].at, timed.at(-1).at);
    const { wave } = this.review;
    const edge = this.result.words[at][side];
    if (!wave.holds(edge)) wave.moveTo(edge - wave.span / 2);
  }

  toggleLinked() {
    this.linked = byId("linked").ariaPressed !== "true";
    byId("linked").ariaPressed = this.linked;
    this.review.say(this.linked ? "Words that touch move together." : "A boundary moves for one word alone.");
  }
}

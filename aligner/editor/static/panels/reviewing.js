// What makes the review of many results quick: taking what was heard, replacing everywhere, and going on to the next.

import { heardFor, replaceEverywhere, takeHeard, wholeMatches, wordsAt } from "../edits/replacing.js";
import { chosenWords } from "./tabs.js";

export class Reviewing {
  /**
   * @param {Editor} editor
   * @param {Search} search
   * @param {Saving} saving
   * @param {Server | undefined} server
   */
  constructor(editor, search, saving, server) {
    this.editor = editor;
    this.search = search;
    this.saving = saving;
    this.server = server;
    this.replacement = /** @type {HTMLInputElement} */ (byId("replacement"));
    // While replacing, the search finds just what would be replaced.
    const findAny = search.find;
    search.find = (outline, query) => (byId("replacer").hidden ? findAny(outline, query) : this.wholeWords(query));
  }

  get isReviewed() {
    return this.editor.result.about[0].reviewed === true;
  }

  get misheard() {
    return this.editor.words.filter((item) => heardFor(item.record));
  }

  draw() {
    const heard = this.misheard.map((item) => heardFor(item.record)).join(" ");
    byId("heard").hidden = !heard;
    setText("heard-text", heard);
    byId("reviewed").ariaPressed = String(this.isReviewed);
    setText("reviewed-label", this.isReviewed ? "Reviewed" : "Finish");
  }

  takeHeard() {
    const { editor, misheard } = this;
    if (editor.review.chosen?.first.kind === "untranscribed" && editor.able.accept) return editor.accept();
    const range = chosenWords(editor);
    if (!range) return;
    if (!misheard.length) return editor.review.say("Nothing else was heard here.");
    const nAfter = editor.result.words.length - range[1];
    editor.change("Corrected to what was heard", (edit) => {
      for (const { at } of misheard.toReversed()) takeHeard(edit, at);
      return [range[0], edit.result.words.length - nAfter];
    });
  }

  /** @param {string} query */
  wholeWords(query) {
    const { result, review } = this.editor;
    return wholeMatches(result, query).map((match) => {
      const words = wordsAt(result, match);
      const first = result.wordFrom(words[0].char_start);
      return { first: review.outline.words[first], last: review.outline.words[first + words.length - 1] };
    });
  }

  /** Opens the search with a field for the new wording, and with the chosen words in it if it was closed. */
  openReplacing() {
    const { editor, search } = this;
    if (byId("finder").hidden && editor.span) {
      search.field.value = editor.result.text(...editor.span).replace(/^\p{P}+|\p{P}+$/gu, "");
    }
    byId("replacer").hidden = false;
    search.open();
    if (!search.field.value) return;
    this.replacement.focus();
    this.replacement.select();
  }

  replaceAll() {
    const { editor, search } = this;
    const [query, typed] = [search.field.value, this.replacement.value.replace(/\s+/g, " ").trim()];
    const { length } = wholeMatches(editor.result, query);
    if (!length) return editor.review.say("The text has no such word.");
    if (!/[\p{L}\p{N}]/u.test(typed)) return editor.review.say("Type the word that should replace it.");
    const work = (/** @type {Edit} */ edit) => void replaceEverywhere(edit, query, typed);
    if (editor.change(`Replaced in ${counted(length, "place")}`, work)) search.close();
  }

  /** @param {boolean} reviewed */
  mark(reviewed) {
    const label = reviewed ? "Marked as reviewed" : "Marked as not reviewed";
    if (reviewed !== this.isReviewed) {
      this.editor.change(label, (edit) => void setAbout(edit, { reviewed: reviewed || undefined }), { stay: true });
    }
    return reviewed === this.isReviewed;
  }

  /** Marks the result and saves it. Only once that has worked does it open the next one. */
  async finish() {
    const { editor, server } = this;
    if (!this.mark(true) || !(await this.saving.save()) || !server?.links.next) return;
    /** @type {{page: string | null, reviewed: number, total: number} | undefined} */
    const next = await server.wait(editor, "Saved.", async () => (await server.fetch("next")).json());
    if (next?.page) location.assign(next.page);
    else if (next) editor.review.say(`Saved. None is left: ${next.reviewed} of ${next.total} are reviewed.`);
  }
}

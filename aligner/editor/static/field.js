/**
 * The field in which text is typed, in place of the row of tools. Only Cancel drops what is in it: it stays open while
 * other things are chosen and played, and it is stored for this tab, so that it outlives a reload.
 *
 * A question is `{command, side, list, time, ends, phone}`: what opened the field, the id of any suggestions, and a
 * description of the first and last item.
 */
class Field {
  /** `key` is its name in the tab's storage. */
  constructor(review, key) {
    Object.assign(this, { review, key, input: byId("typed"), form: byId("typing") });
    this.input.addEventListener("input", () => this.store());
    this.form.addEventListener("submit", (event) => {
      event.preventDefault();
      this.submit();
    });
  }

  get isOpen() {
    return !this.form.hidden;
  }

  /** `{question, typed}`, if something has been typed and not yet applied. */
  get pending() {
    const typed = this.input.value;
    return this.isOpen && typed !== this.offered ? { question: this.question, typed } : undefined;
  }

  /** Asks about what is chosen. `then` takes the text, and returns false to refuse it. */
  open(question, label, offered, then) {
    const { chosen, player } = this.review;
    const ends = chosen && [chosen.first, chosen.last].map(({ list, text, start, index }) => ({ list, text, start, index }));
    Object.assign(this, { question: { ...question, time: player.time, ends, phone: chosen?.phone }, chosen, offered, then });
    setText("typing-label", label);
    this.input.setAttribute("list", question.list ?? "");
    this.form.hidden = false;
    Object.assign(this.input, { value: offered, dir: directionOf(offered) }).focus();
    this.input.select();
  }

  close() {
    if (!this.isOpen) return;
    this.input.blur();
    this.form.hidden = true;
    this.store();
  }

  /** A field that nothing was typed in closes when something else is chosen. */
  followChoice() {
    const { chosen } = this.review;
    const isOther = chosen?.first !== this.chosen?.first || chosen?.last !== this.chosen?.last;
    if (!this.pending && (isOther || chosen?.phone !== this.question?.phone)) this.close();
  }

  /** Applies the text to what it was typed for. Says whether that worked; if not, the field stays open. */
  submit() {
    const { review, chosen } = this;
    if (review.chosen !== chosen) review.choose(chosen?.first, chosen?.last, { stay: true });
    // A space that does not break, as before a French question mark, is kept.
    if (this.then(this.input.value.replace(/[^\S\u00a0\u202f]+/g, " ").trim()) === false) return false;
    this.close();
    return true;
  }

  /** Applies any typed text, ahead of another edit or a save, and keeps the choice. Says whether they may go on. */
  finish() {
    const { review } = this;
    if (!this.pending) {
      this.close();
      return true;
    }
    const { chosen } = review;
    const isElsewhere = chosen && (chosen.first !== this.chosen?.first || chosen.last !== this.chosen?.last);
    if (!this.submit()) return false;
    if (isElsewhere && this.chooseAgain([chosen.first, chosen.last]) && chosen.phone !== undefined) {
      review.choosePhone(review.chosen.first, chosen.phone);
    }
    return true;
  }

  /** Chooses the items that stand for these of an earlier outline. Says whether they are still there. */
  chooseAgain(ends) {
    const [first, last] = ends.map((old) => {
      const isAlike = (item) => item.list === old.list && item.text === old.text && Math.abs(item.start - old.start) < 1;
      const distance = (item) => Math.abs(item.start - old.start) + 1e-6 * Math.abs(item.index - old.index);
      return this.review.outline.items.filter(isAlike).sort((a, b) => distance(a) - distance(b))[0];
    });
    const areThere = first?.index <= last?.index;
    this.review.choose(areThere ? first : undefined, last, { stay: true });
    return areThere;
  }

  /** Opens the field again with what was `pending`, through `ask`, which takes the question. */
  resume(pending, ask) {
    if (!pending) return;
    const { question, typed } = pending;
    if (!question.ends) this.review.seek(question.time);
    const isThere = !question.ends || this.chooseAgain(question.ends);
    if (isThere && question.phone !== undefined) this.review.choosePhone(this.review.chosen.first, question.phone);
    if (isThere) ask(question);
    if (this.isOpen) this.input.value = typed;
    else warn(`The words that you were correcting have changed meanwhile. You had typed “${isolated(typed)}”.`);
    this.store();
  }

  /** What was pending when this tab last left the page. A browser may forbid storage. */
  get stored() {
    try {
      return JSON.parse(sessionStorage.getItem(this.key));
    } catch {
      return null;
    }
  }

  store() {
    try {
      if (this.pending) sessionStorage.setItem(this.key, JSON.stringify(this.pending));
      else sessionStorage.removeItem(this.key);
      return true;
    } catch {
      return false;
    }
  }
}

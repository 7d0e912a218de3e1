/**
 * Undo and redo. A step is `{label, place, changes}`: what it is called, where it was made, and what Result.apply takes.
 * `journal` has the steps that lead from the file as it is stored to the present state.
 */
class Steps {
  constructor(result) {
    Object.assign(this, { result, done: [], undone: [], journal: [] });
  }

  /** Makes one step of all that `work` does through its argument, and returns what it returns. All or nothing. */
  record(label, place, work) {
    const { result } = this;
    const overlaps = result.countOverlaps();
    const [changes, inverses] = [[], []];
    const splice = (list, at, n, added, shift = 0) => {
      changes.push({ list, at, n, added, shift });
      inverses.unshift(result.apply(changes.at(-1)));
    };
    try {
      const outcome = work({ result, splice });
      if (result.countOverlaps() > overlaps) throw new Refusal("That would make one speaker's words overlap.");
      if (!changes.length) return outcome;
      const step = { label, place, changes };
      this.done.push({ label, place, changes: inverses, undoes: step });
      this.journal.push(step);
      this.undone = [];
      return outcome;
    } catch (error) {
      for (const change of inverses) result.apply(change);
      throw error;
    }
  }

  /** The result as it would be saved now. */
  get current() {
    return this.journal.length ? this.result.toStored() : this.result.stored;
  }

  /** The file now holds `json`. Undo still reaches back past that. */
  markSaved(json) {
    this.result.stored = parseExactly(json);
    this.journal = [];
  }

  undo() {
    return this.turn(this.done, this.undone);
  }

  redo() {
    return this.turn(this.undone, this.done);
  }

  /** Takes the last step of one stack, and puts its inverse on the other. */
  turn(from, to) {
    const step = from.pop();
    if (!step) return undefined;
    const { label, place, changes, undoes } = step;
    const taken = { label, place, changes };
    to.push({ label, place, changes: changes.map((change) => this.result.apply(change)).reverse(), undoes: taken });
    if (undoes && this.journal.at(-1) === undoes) this.journal.pop();
    else this.journal.push(taken);
    return step;
  }

  /** What `replay` takes. */
  get draft() {
    return { journal: this.journal, undone: this.undone.map(({ label, place, changes }) => ({ label, place, changes })) };
  }

  /** Goes to the state that another journal for the same file leads to, with the steps that can be redone there. */
  replay(journal, undone = []) {
    this.result.reset();
    Object.assign(this, { done: [], undone, journal: [] });
    for (const step of journal) this.turn([step], this.done);
  }
}

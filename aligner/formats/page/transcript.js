/** The words and the untranscribed parts, in reading order. */
class Transcript {
  constructor(element) {
    this.element = element;
    this.items = [];
    this.timed = [];
    this.doubts = [];
    this.byElement = new Map();
    this.marked = {};
    let reached = 0;
    for (const span of element.querySelectorAll("span")) {
      const timed = span.hasAttribute("data-start");
      // A word with no time is placed where it is missing.
      const start = timed ? Number(span.getAttribute("data-start")) : reached;
      reached = timed ? Number(span.getAttribute("data-end")) : reached;
      const item = { index: this.items.length, span, kind: span.className, timed, start, end: reached };
      this.items.push(item);
      this.byElement.set(span, item);
      if (timed) this.timed.push(item);
      if (item.kind !== "aligned") this.addDoubt(item);
    }
  }

  /** A run of words with the same trouble is one doubt. */
  addDoubt(item) {
    const doubt = this.doubts.at(-1);
    const adjoins = doubt?.last.index === item.index - 1;
    if (item.kind === "note") {
      if (adjoins && doubt.first.kind === "unspoken") doubt.last = item;
    } else if (adjoins && doubt.first.kind === item.kind && item.kind !== "untranscribed") {
      doubt.last = item;
    } else {
      this.doubts.push({ first: item, last: item });
    }
  }

  /** The index into `timed` of the first item that ends after `time`. */
  indexAfter(time) {
    let low = 0;
    for (let high = this.timed.length; low < high; ) {
      const middle = (low + high) >> 1;
      if (this.timed[middle].end > time) high = middle;
      else low = middle + 1;
    }
    return low;
  }

  at(time) {
    const item = this.timed[this.indexAfter(time)];
    return item?.start <= time ? item : undefined;
  }

  /** Moves the class `name` to `item`, and says whether it moved. */
  mark(name, item) {
    if (this.marked[name] === item) return false;
    this.marked[name]?.span.classList.remove(name);
    item?.span.classList.add(name);
    this.marked[name] = item;
    return true;
  }

  reveal(item) {
    const view = this.element.getBoundingClientRect();
    const box = item.span.getClientRects()[0];
    if (box && box.top >= view.top && box.bottom <= view.bottom - 24) return;
    item.span.scrollIntoView({ block: "center" });
    // Lines that come into view take on their real height, which can push the word out again.
    requestAnimationFrame(() => requestAnimationFrame(() => item.span.scrollIntoView({ block: "nearest" })));
  }
}

/** The mouse and fingers on the close view: a click hears, a drag moves a boundary or the view, and a pinch zooms. */
class Gestures {
  static SLOP = 4; // pixels that a pointer may move in a click
  static REACH = { mouse: 5, touch: 20 };

  constructor(review, editor) {
    Object.assign(this, { review, editor, wave: review.wave, pointers: new Map(), drag: null });
    const { canvas } = this.wave;
    canvas.addEventListener("pointerdown", (event) => event.button === 0 && this.down(event));
    canvas.addEventListener("pointermove", (event) => this.move(event));
    canvas.addEventListener("pointerup", (event) => this.up(event));
    canvas.addEventListener("pointercancel", (event) => this.cancel(event));
    canvas.addEventListener("dblclick", () => review.chosen && editor.ask("correct"));
    canvas.addEventListener("wheel", (event) => this.wheel(event), { passive: false });
  }

  /** The boundary that a pointer is on. A finger takes only those of the chosen words, or it could never pan. */
  edgeAt(event) {
    const { wave } = this;
    const { items, onPhones } = wave.under(event);
    const chosen = this.review.chosen;
    const isChosen = (item) => item.index >= chosen?.first.index && item.index <= chosen.last.index;
    const byTouch = event.pointerType === "touch";
    const x = wave.x(wave.timeOf(event));
    const edges = items.filter((item) => item.list === "words" && (!byTouch || isChosen(item))).flatMap((item) => [
      { item, side: "start", time: item.start },
      { item, side: "end", time: item.end },
      ...(onPhones ? phonesOf(item.record) : []).map(({ start }, phone) => ({ item, phone, time: start })).slice(1),
    ]);
    const distance = (edge) => Math.abs(wave.x(edge.time) - x);
    // A boundary that two words share is the chosen one's, or else that of the word that the pointer is in.
    const isInside = ({ item }) => wave.x(item.start) <= x && x <= wave.x(item.end);
    const cost = (edge) => distance(edge) - 1 * isChosen(edge.item) - 0.5 * isInside(edge);
    const near = edges.filter((edge) => distance(edge) <= Gestures.REACH[byTouch ? "touch" : "mouse"]);
    return near.sort((a, b) => cost(a) - cost(b))[0];
  }

  down(event) {
    this.wave.canvas.setPointerCapture(event.pointerId);
    this.pointers.set(event.pointerId, event.clientX);
    this.wave.dragged = new Map();
    const isPinch = this.pointers.size > 1;
    // Typed text is applied before a boundary is taken hold of, since that changes the words.
    const edge = !isPinch && this.edgeAt(event) && this.editor.field.finish() ? this.edgeAt(event) : undefined;
    this.drag = { edge, moved: isPinch, x: event.clientX, grip: edge && edge.time - this.wave.timeOf(event) };
  }

  move(event) {
    const { wave, review, editor, pointers, drag } = this;
    if (!pointers.has(event.pointerId)) {
      wave.canvas.classList.toggle("on-edge", Boolean(this.edgeAt(event)));
      return;
    }
    if (!drag || (!drag.moved && Math.abs(event.clientX - drag.x) < Gestures.SLOP)) return;
    const [was, other] = [pointers.get(event.pointerId), [...pointers].find(([id]) => id !== event.pointerId)?.[1]];
    pointers.set(event.pointerId, event.clientX);
    if (other !== undefined) {
      const apart = (x) => Math.max(Math.abs(x - other), 20);
      review.zoom(apart(was) / apart(event.clientX), wave.timeOf({ clientX: other }));
    } else if (drag.edge) {
      const { item, side, phone } = drag.edge;
      const time = wave.timeOf(event) + drag.grip;
      if (!drag.moved) review.choose(item, item, { stay: true });
      if (!drag.moved && !side && wave.showsPhones) review.choosePhone(item, phone);
      wave.dragged = side
        ? withEdgeMoved(editor.result, item.at, side, time, editor.linked !== event.altKey)
        : withPhoneMoved(editor.result, item.at, phone, time);
      review.redraw();
    } else {
      review.pan(((was - event.clientX) / wave.width) * wave.span);
    }
    drag.moved = true;
  }

  up(event) {
    const { drag, wave } = this;
    const { dragged } = wave;
    if (!this.pointers.has(event.pointerId)) return;
    this.cancel(event);
    if (dragged.size) this.editor.move(dragged, drag.edge.item.at);
    else if (drag && !drag.moved) this.click(event);
  }

  /** Drops the drag, with no change. Without an event, the pointer stays down and does nothing more. */
  cancel(event) {
    this.pointers.delete(event?.pointerId);
    if (!this.pointers.size || !event) this.drag = null;
    this.wave.dragged = new Map();
    this.review.redraw();
  }

  click(event) {
    const { wave, review } = this;
    const time = wave.timeOf(event);
    const holds = (span) => span.start <= time && time < span.end;
    const { items, onPhones } = wave.under(event);
    const item = items.find(holds);
    if (!item) return review.seek(time);
    if (event.shiftKey) return review.extendTo(item);
    review.choose(item, item, { stay: true });
    const phone = onPhones && phonesOf(item.record).find(holds);
    if (phone && wave.showsPhones) review.choosePhone(item, item.record.phones.indexOf(phone));
    if (phone) review.player.play(phone.start, phone.end, phone.start);
    else review.hear();
  }

  wheel(event) {
    const { wave, review } = this;
    event.preventDefault();
    if (event.ctrlKey) review.zoom(Math.exp(event.deltaY / 200), wave.timeOf(event));
    review.pan(event.ctrlKey ? 0 : ((event.deltaX + event.deltaY) / wave.width) * wave.span);
  }
}

function listenToText(review, editor) {
  const { transcript } = review;
  const correct = () => editor.field.finish() && editor.able.correct && editor.correct();
  const takeSelection = () => {
    const ends = transcript.selected();
    if (!ends) return false;
    review.choose(...ends);
    return true;
  };
  // A finger selects by a long press and the handles, which no click follows.
  document.addEventListener("selectionchange", () => matchMedia("(pointer: coarse)").matches && takeSelection());
  document.addEventListener("copy", (event) => {
    if (!editor.span || !getSelection().isCollapsed || document.activeElement instanceof HTMLInputElement) return;
    event.clipboardData.setData("text/plain", editor.result.text(...editor.span));
    event.preventDefault();
  });
  transcript.main.addEventListener("click", (event) => {
    const item = transcript.itemOf(event.target);
    const own = event.target.closest("time, .speaker, .aside") && transcript.rowOf(event.target).paragraph.items;
    if (takeSelection()) getSelection().removeAllRanges();
    else if (own && event.shiftKey) review.extendTo(own.at(own[0]?.index < review.chosen?.first.index ? 0 : -1));
    else if (own) review.visit(own[0], own.at(-1));
    else if (event.shiftKey) review.extendTo(item);
    else if (event.detail === 2 && item && editor.able.correct) correct();
    else review.visit(item, item, { withContext: item?.kind === "untranscribed" });
  });
  // Shift and a double click would also select text in the browser's way.
  transcript.main.addEventListener("mousedown", (event) => (event.shiftKey || event.detail > 1) && event.preventDefault());
  for (const type of ["wheel", "touchmove", "pointerdown"]) {
    transcript.main.addEventListener(type, () => review.handsOff(), { passive: true });
  }
}

function listenToOverview(review) {
  const { overview } = review;
  const seek = (event) => review.seek(overview.share(event) * review.duration);
  overview.canvas.addEventListener("pointerdown", (event) => {
    overview.canvas.setPointerCapture(event.pointerId);
    event.preventDefault(); // or it takes the focus, and the arrow keys with it
    seek(event);
  });
  overview.canvas.addEventListener("pointermove", (event) => overview.canvas.hasPointerCapture(event.pointerId) && seek(event));
}

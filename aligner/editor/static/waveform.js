/**
 * The close view: `span` seconds from `left`. From the top it has a ruler, the sound, and a lane for each speaker.
 * Only what is in it is decoded and drawn.
 */
class Waveform extends Surface {
  static RULER = 20;
  static WORDS = 26;
  static PHONES = 18;
  static MOST_LANES = 4;
  static SPANS_S = [0.25, 60];

  constructor(canvas, duration, clips) {
    super(canvas);
    Object.assign(this, { duration, clips, left: 0, peak: 0.5, spectrogram: null, showsPhones: false });
    this.span = this.ownSpan = Math.min(duration, Math.max(2, canvas.clientWidth / 190));
    this.overlay = () => {}; // draws what a tab adds, over the sound
    this.dragged = new Map(); // words as they would be if the pointer were let go now, by index
  }

  setOutline(outline) {
    this.outline = outline;
    this.hasPhones = outline.words.some((item) => phonesOf(item.record).length);
    this.nLanes = Math.min(outline.lanes.size, Waveform.MOST_LANES);
    this.canvas.style.setProperty("--lanes", `${this.nLanes * (Waveform.WORDS + this.hasPhones * Waveform.PHONES)}px`);
  }

  moveTo(left) {
    this.left = Math.max(0, Math.min(left, this.duration - this.span));
  }

  holds(start, end = start) {
    const edge = this.span * 0.04;
    return start >= this.left + (this.left && edge) && end <= this.left + this.span - edge;
  }

  /** Turns the page if the sound has left it. */
  follow(time) {
    if (!this.holds(time)) this.moveTo(time - this.span * 0.05);
  }

  /** Brings `start` to `end` into view. The view widens for as long as it has to, and then has the user's zoom again. */
  show(start, end = start) {
    const span = Math.min(Math.max(this.ownSpan, (end - start) * 1.15), Waveform.SPANS_S[1], this.duration);
    if (span === this.span && this.holds(start, end)) return;
    this.span = span;
    this.moveTo(start - Math.max(span * 0.05, (span - (end - start)) / 2));
  }

  zoom(factor, about) {
    const share = clamp((about - this.left) / this.span, 0, 1);
    this.span = this.ownSpan = Math.min(clamp(this.span * factor, ...Waveform.SPANS_S), this.duration);
    this.moveTo(about - share * this.span);
  }

  x(time) {
    return ((time - this.left) / this.span) * this.width;
  }

  timeOf(event) {
    return this.left + this.share(event) * this.span;
  }

  /** The lanes with their items in view. Of many speakers, only those who speak there have one. */
  layOut() {
    const { WORDS, PHONES, MOST_LANES, RULER } = Waveform;
    let lanes = [...this.outline.lanes].map(([speaker, all]) => (
      { speaker, items: Outline.within(all, this.left, this.left + this.span) }
    ));
    if (lanes.length > MOST_LANES) lanes = lanes.filter(({ items }) => items.length);
    const room = Math.min(this.nLanes * (WORDS + this.hasPhones * PHONES), 0.7 * (this.height - RULER));
    const height = room / Math.max(lanes.length, this.nLanes);
    const words = this.hasPhones ? (height * WORDS) / (WORDS + PHONES) : height;
    this.floor = Math.round(this.height - room);
    return lanes.map((lane, k) => ({ ...lane, top: Math.round(this.floor + k * height), height, words }));
  }

  /** What is under a pointer: the `lane` if it is on one, the `items` in view that it can mean, and whether on phones. */
  under(event) {
    const y = event.clientY - this.canvas.getBoundingClientRect().top;
    const lanes = this.layOut();
    const lane = lanes.findLast(({ top }) => top <= y);
    const items = y < Waveform.RULER ? [] : lane?.items ?? lanes.flatMap((each) => each.items);
    return { items, onPhones: this.hasPhones && (lane ? y > lane.top + lane.words : this.showsPhones) };
  }

  /** `chosen` is the range of items that is selected, if any. */
  draw(time, chosen, now) {
    const { RULER } = Waveform;
    const lanes = this.layOut();
    const isChosen = (item) => item.index >= chosen?.first.index && item.index <= chosen.last.index;
    this.pen.clearRect(0, 0, this.width, this.height);
    this.drawRuler();
    if (this.spectrogram) this.spectrogram.draw(this, RULER, this.floor - RULER);
    else this.drawSound();
    for (const lane of lanes) {
      this.box("faint", 0, lane.top, this.width, 1, 0.25);
      for (const item of lane.items) this.drawItem(item, lane, isChosen(item), now.includes(item), chosen?.phone);
    }
    this.overlay(this);
    if (this.spectrogram) this.spectrogram.drawScale(this, RULER, this.floor - RULER);
    for (const { first } of this.outline.doubts) {
      if (first.timed || first.start < this.left || first.start > this.left + this.span) continue;
      for (let y = RULER; y < this.height; y += 8) this.box("unspoken", this.x(first.start) - 1, y, 2, 5);
    }
    if (this.outline.hasSpeakers) for (const lane of lanes) this.drawName(lane);
    this.box("ink", this.x(time) - 1, 0, 2, this.floor);
    const phone = chosen && phonesOf(this.timesOf(chosen.first))[chosen.phone];
    if (phone) return SIDES.forEach((side) => this.drawGrip(phone[side]));
    if (chosen?.first.timed && chosen.first.list === "words") this.drawGrip(this.timesOf(chosen.first).start);
    if (chosen?.last.timed && chosen.last.list === "words") this.drawGrip(this.timesOf(chosen.last).end);
  }

  timesOf(item) {
    return (item.list === "words" && this.dragged.get(item.at)) || item.record;
  }

  drawRuler() {
    const steps = [0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 20];
    const step = steps.find((each) => (each / this.span) * this.width >= 80) ?? 30;
    this.pen.font = "11px system-ui, sans-serif";
    this.pen.textAlign = "left";
    this.pen.textBaseline = "middle";
    for (let k = Math.floor(this.left / step); k * step < this.left + this.span; k++) {
      this.box("faint", Math.round(this.x(k * step)), 5, 1, Waveform.RULER - 5, 0.5);
      this.pen.fillText(clock(k * step, step < 0.1 ? 2 : step < 1 ? 1 : 0), this.x(k * step) + 5, 11);
    }
  }

  drawSound() {
    const { clips, pen } = this;
    const reach = (this.floor - Waveform.RULER) / 2;
    const perClip = clips.length * Clips.PEAKS_PER_S;
    // Never less than a pitch period at once, so that a close view shows the envelope and not a comb.
    const perPixel = Math.max((this.span / this.width) * Clips.PEAKS_PER_S, 5);
    let index = -1;
    let peaks;
    pen.fillStyle = this.colours.wave;
    for (let x = 0; x < this.width; x++) {
      const middle = (this.left + ((x + 0.5) / this.width) * this.span) * Clips.PEAKS_PER_S;
      let level = 0;
      for (let k = Math.max(0, Math.round(middle - perPixel / 2)); k < middle + perPixel / 2; k++) {
        if (Math.floor(k / perClip) !== index) {
          index = Math.floor(k / perClip);
          peaks = index < clips.count ? clips.get(index).peaks : undefined;
        }
        level = Math.max(level, peaks?.[k % perClip] ?? 0);
      }
      const half = Math.max(0.5, Math.min(level / this.peak, 1) * (reach - 4));
      pen.fillRect(x, Waveform.RULER + reach - half, 1, 2 * half);
    }
  }

  drawItem(item, { top, height, words }, chosen, now, chosenPhone) {
    const { RULER } = Waveform;
    const record = this.timesOf(item);
    const [from, to] = [record.start, record.end].map((time) => Math.round(this.x(time)));
    const colour = record.struck === true ? "faint" : item.kind === "aligned" && item.edited ? "edited" : item.kind;
    const lit = chosen || now;
    const isWhole = !chosen || chosenPhone === undefined;
    if ((lit || item.kind !== "aligned") && isWhole) this.box(colour, from, RULER, to - from, this.floor - RULER, 0.13);
    this.box(colour, from, top, to - from, words, lit ? 1 : 0.13);
    for (const x of [from, to]) {
      this.box(colour, x, RULER, 1, this.floor - RULER, this.spectrogram ? 0.8 : 0.4);
      this.box(lit ? "card" : colour, x, top, 1, height, 0.6);
    }
    this.drawLabel(item.text, from, to, top + words / 2, 13, lit ? "on-accent" : colour === "aligned" ? "ink" : colour);
    if (record.struck === true) this.box(lit ? "on-accent" : "ink", from, top + words / 2, to - from, 1.5);
    for (const [k, phone] of phonesOf(record).entries()) {
      const [low, high] = [phone.start, phone.end].map((time) => Math.round(this.x(time)));
      const isOwn = chosen && k === chosenPhone;
      const hasRoom = to - from > 5 * record.phones.length;
      this.box(colour, low, top + words, high - low, height - words, isOwn ? 1 : lit ? 0.2 : 0.05);
      if (isOwn) this.box(colour, low, RULER, high - low, this.floor - RULER, 0.13);
      if (hasRoom) this.box(colour, low, top + words, 1, height - words, 0.4);
      if (hasRoom && k && this.showsPhones) for (let y = RULER; y < this.floor; y += 7) this.box(colour, low, y, 1, 4, 0.8);
      this.drawLabel(String(phone.text), low - 2, high + 2, top + (words + height) / 2, 12, isOwn ? "on-accent" : "ink");
    }
  }

  drawLabel(text, from, to, y, size, colour) {
    const { pen } = this;
    const [low, high] = [Math.max(from, 0), Math.min(to, this.width)];
    const room = high - low - 4;
    if (room < 6) return;
    let label = text.slice(0, 200);
    pen.font = `${size}px system-ui, sans-serif`;
    const squeezed = pen.measureText(label).width / room;
    if (squeezed > 1.5) {
      const kept = Math.floor((1.3 * label.length) / squeezed - 1);
      if (kept < 2) return;
      label = `${[...label].slice(0, kept).join("")}…`;
    }
    pen.textAlign = "center";
    pen.fillStyle = this.colours[colour];
    pen.fillText(isolated(label), (low + high) / 2, y + 1, room);
  }

  drawName({ speaker, top, height }) {
    if (!speaker) return;
    const letters = [...speaker];
    const name = letters.length > 16 ? `${letters.slice(0, 15).join("")}…` : speaker;
    this.pen.font = "600 10px system-ui, sans-serif";
    this.pen.textAlign = "left";
    this.box("faint", 0, top + 1, this.pen.measureText(name).width + 8, Math.min(height, 13), 0.9);
    this.pen.fillStyle = this.colours.card;
    this.pen.fillText(name, 4, top + 8);
  }

  drawGrip(time) {
    const { pen } = this;
    const [x, middle] = [Math.round(this.x(time)), (Waveform.RULER + this.floor) / 2];
    this.box("accent", x - 1, Waveform.RULER, 2, this.floor - Waveform.RULER);
    pen.beginPath();
    pen.roundRect(x - 4, middle - 12, 8, 24, 4);
    pen.fill();
    this.box("on-accent", x - 1, middle - 6, 2, 12);
  }
}

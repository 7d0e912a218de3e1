function clock(seconds, decimals = 0) {
  const units = Math.floor(seconds * 10 ** decimals + 1e-6);
  const whole = Math.floor(units / 10 ** decimals);
  const padded = (number, width = 2) => String(number).padStart(width, "0");
  const minutes = Math.floor(whole / 60);
  const head = minutes < 60 ? minutes : `${Math.floor(minutes / 60)}:${padded(minutes % 60)}`;
  return `${head}:${padded(whole % 60)}${decimals ? `.${padded(units % 10 ** decimals, decimals)}` : ""}`;
}

/** A canvas that is drawn on in CSS pixels, in the page's colours. */
class Surface {
  constructor(canvas) {
    this.canvas = canvas;
    this.pen = canvas.getContext("2d");
  }

  /** To be called when the size or the colour scheme has changed. */
  refresh() {
    this.width = Math.max(1, this.canvas.clientWidth);
    this.height = Math.max(1, this.canvas.clientHeight);
    this.canvas.width = Math.ceil(this.width * devicePixelRatio);
    this.canvas.height = Math.ceil(this.height * devicePixelRatio);
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    const style = getComputedStyle(this.canvas);
    const names = ["ink", "faint", "wave", "accent", "on-accent", "aligned", "uncertain", "unspoken", "untranscribed"];
    this.colours = Object.fromEntries(names.map((name) => [name, style.getPropertyValue(`--${name}`)]));
  }

  box(colour, x, y, width, height, alpha = 1) {
    this.pen.fillStyle = this.colours[colour];
    this.pen.globalAlpha = alpha;
    this.pen.fillRect(x, y, width, height);
    this.pen.globalAlpha = 1;
  }

  /** How far across the canvas a pointer event is, from 0 to 1. */
  share(event) {
    return (event.clientX - this.canvas.getBoundingClientRect().left) / this.width;
  }
}

/** The close view: `span` seconds from `left`. Only what is in it is decoded and drawn. */
class Waveform extends Surface {
  static RULER = 20;
  static LABELS = 28;

  constructor(canvas, data, clips, transcript) {
    super(canvas);
    Object.assign(this, { duration: data.duration, peak: data.peak, clips, transcript, left: 0 });
    this.span = Math.min(this.duration, Math.max(2, canvas.clientWidth / 170));
  }

  moveTo(left) {
    this.left = Math.max(0, Math.min(left, this.duration - this.span));
  }

  /** Turns the page if `start` to `end` is not in view. */
  show(start, end = start) {
    const edge = this.span * 0.04;
    if (start < this.left || end > this.left + this.span - edge) {
      this.moveTo(start - (end > start ? Math.max(edge, (this.span - (end - start)) / 2) : edge));
    }
  }

  zoom(factor, about) {
    const share = Math.min(Math.max((about - this.left) / this.span, 0), 1);
    this.span = Math.min(Math.max(this.span * factor, 0.5), 60, this.duration);
    this.moveTo(about - share * this.span);
  }

  x(time) {
    return ((time - this.left) / this.span) * this.width;
  }

  draw(time) {
    const { timed, doubts } = this.transcript;
    const right = this.left + this.span;
    this.pen.clearRect(0, 0, this.width, this.height);
    this.drawRuler();
    this.drawSound();
    for (let k = this.transcript.indexAfter(this.left); timed[k]?.start < right; k++) this.drawItem(timed[k]);
    for (const { first } of doubts) {
      if (first.timed || first.start < this.left || first.start > right) continue;
      for (let y = Waveform.RULER; y < this.height; y += 8) this.box("unspoken", this.x(first.start) - 1, y, 2, 5);
    }
    this.box("ink", this.x(time) - 1, 0, 2, this.height - Waveform.LABELS);
  }

  drawRuler() {
    const step = [0.1, 0.2, 0.5, 1, 2, 5, 10, 20].find((each) => (each / this.span) * this.width >= 80) ?? 30;
    this.pen.font = "11px system-ui, sans-serif";
    this.pen.textAlign = "left";
    for (let k = Math.floor(this.left / step); k * step < this.left + this.span; k++) {
      this.box("faint", Math.round(this.x(k * step)), 5, 1, Waveform.RULER - 5, 0.5);
      this.pen.fillText(clock(k * step, step < 1 ? 1 : 0), this.x(k * step) + 5, 15);
    }
  }

  drawSound() {
    const { clips, pen } = this;
    const reach = (this.height - Waveform.RULER - Waveform.LABELS) / 2;
    const perClip = clips.length * Clips.PEAKS_PER_S;
    // Never less than a pitch period at once, so that a close view shows the envelope and not a comb.
    const perPixel = Math.max((this.span / this.width) * Clips.PEAKS_PER_S, 5);
    let index = -1;
    let peaks;
    pen.beginPath();
    for (let x = 0; x < this.width; x++) {
      const middle = (this.left + ((x + 0.5) / this.width) * this.span) * Clips.PEAKS_PER_S;
      let level = 0;
      for (let k = Math.max(0, Math.round(middle - perPixel / 2)); k < middle + perPixel / 2; k++) {
        if (Math.floor(k / perClip) !== index) {
          index = Math.floor(k / perClip);
          peaks = index < clips.elements.length ? clips.get(index).peaks : undefined;
        }
        level = Math.max(level, peaks?.[k % perClip] ?? 0);
      }
      const half = Math.max(0.5, Math.min(level / this.peak, 1) * (reach - 4));
      pen.rect(x, Waveform.RULER + reach - half, 1, 2 * half);
    }
    pen.fillStyle = this.colours.wave;
    pen.fill();
  }

  drawItem(item) {
    const { pen, height } = this;
    const [from, to] = [this.x(item.start), this.x(item.end)].map(Math.round);
    const now = item === this.transcript.marked.now;
    const colour = now && item.kind === "aligned" ? "accent" : item.kind;
    const top = height - Waveform.LABELS;
    if (now || item.kind !== "aligned") this.box(colour, from, Waveform.RULER, to - from, top - Waveform.RULER, 0.13);
    this.box(colour, from, top, to - from, Waveform.LABELS, now ? 1 : 0.11);
    for (const x of [from, to]) this.box(colour, x, Waveform.RULER, 1, height, 0.4);

    const [low, high] = [Math.max(from, 0), Math.min(to, this.width)];
    const room = high - low - 4;
    if (room < 6) return;
    let label = item.span.textContent.slice(0, 200);
    pen.font = "13px system-ui, sans-serif";
    const squeezed = pen.measureText(label).width / room;
    if (squeezed > 1.5) {
      const kept = Math.floor((1.3 * label.length) / squeezed - 1);
      if (kept < 2) return;
      label = `${[...label].slice(0, kept).join("")}…`;
    }
    pen.textAlign = "center";
    pen.fillStyle = this.colours[now ? "on-accent" : item.kind === "aligned" ? "ink" : item.kind];
    pen.fillText(label, (low + high) / 2, height - 9, room);
  }
}

/** The whole recording, with every doubt and the place of the close view. */
class Overview extends Surface {
  constructor(canvas, data, transcript) {
    super(canvas);
    Object.assign(this, { duration: data.duration, levels: data.overview, transcript });
  }

  refresh() {
    super.refresh();
    const { width, height, levels } = this;
    for (let x = 0; x < width; x++) {
      const first = Math.floor((x / width) * levels.length);
      const own = levels.slice(first, Math.max(first + 1, Math.floor(((x + 1) / width) * levels.length)));
      const half = Math.max(0.5, (Math.max(...own) / 100) * (height / 2 - 6));
      this.box("wave", x, height / 2 - 2 - half, 1, 2 * half, 0.7);
    }
    for (const { first, last } of this.transcript.doubts) {
      const [from, to] = [first.start, last.end].map((time) => (time / this.duration) * width);
      this.box(first.kind, Math.min(from, width - 3), height - 6, Math.max(3, to - from), 6);
    }
    this.still = this.canvas.cloneNode();
    this.still.getContext("2d").drawImage(this.canvas, 0, 0);
  }

  draw(time, view) {
    const scale = this.width / this.duration;
    this.pen.clearRect(0, 0, this.width, this.height);
    this.pen.drawImage(this.still, 0, 0, this.width, this.height);
    this.box("accent", view.left * scale, 0, Math.max(3, view.span * scale), this.height, 0.16);
    this.box("ink", time * scale - 1, 0, 2, this.height);
  }
}

/** A wide-band spectrogram up to 8 kHz, made a tile at a time as it comes into view. */
class Spectrogram {
  static SIZE = 256; // of the transform
  static COLUMNS = 250;
  static HOPS_MS = [1, 2, 4, 8, 16, 40, 80]; // each makes a tile that divides a clip
  static RANGE_DB = 55;
  static KEPT = 60;

  constructor(clips) {
    const { SIZE } = Spectrogram;
    const table = (value) => Float32Array.from({ length: SIZE }, (_, i) => value(i));
    this.clips = clips;
    this.tiles = new Map();
    // As in Praat, a Gaussian of 5 ms: short enough to show each pulse of the voice, and the burst of a stop.
    this.window = table((i) => Math.exp(-0.5 * ((i - SIZE / 2) / (0.002 * SAMPLE_RATE)) ** 2));
    this.cos = table((i) => Math.cos((2 * Math.PI * i) / SIZE));
    this.sin = table((i) => -Math.sin((2 * Math.PI * i) / SIZE));
    this.reversed = table((i) => parseInt([...i.toString(2).padStart(Math.log2(SIZE), "0")].reverse().join(""), 2));
  }

  draw(view, top, height) {
    const { HOPS_MS, COLUMNS } = Spectrogram;
    const hop = (HOPS_MS.findLast((ms) => ms <= (1500 * view.span) / view.width) ?? HOPS_MS[0]) / 1000;
    const length = hop * COLUMNS;
    for (let k = Math.floor(view.left / length); k * length < view.left + view.span; k++) {
      const [from, to] = [k, k + 1].map((edge) => Math.round(view.x(edge * length - hop / 2)));
      const tile = this.tile(k * length, hop, view);
      if (tile) view.pen.drawImage(tile, from, top, to - from, height);
    }
  }

  /** Marks the frequencies along the left edge. */
  drawScale(view, top, height) {
    const { pen } = view;
    const most = SAMPLE_RATE / 2000;
    Object.assign(pen, { font: "10px system-ui, sans-serif", textAlign: "left" });
    for (let step = height < 130 ? 2 : 1, kHz = step; kHz < most; kHz += step) {
      const y = Math.round(top + height * (1 - kHz / most));
      view.box("faint", 36, y, view.width, 1, 0.18);
      view.box("card", 0, y - 6, 36, 13, 0.85);
      pen.fillStyle = view.colours.ink;
      pen.fillText(`${kHz} kHz`, 3, y + 1);
    }
  }

  tile(start, hop, { peak, colours }) {
    const { clips, tiles } = this;
    const { SIZE, COLUMNS, RANGE_DB, KEPT } = Spectrogram;
    const key = [start, hop, peak, colours.ink].join();
    if (tiles.has(key)) return tiles.get(key);
    const index = Math.floor(start / clips.length + 1e-6);
    const samples = index < clips.count && clips.get(index).buffer?.getChannelData(0);
    if (!samples) return undefined;

    const bins = SIZE / 2;
    const image = new ImageData(COLUMNS, bins);
    const [real, imaginary] = [new Float32Array(SIZE), new Float32Array(SIZE)];
    const loudest = 20 * Math.log10(3 * peak);
    for (let column = 0; column < COLUMNS; column++) {
      const first = Math.round((start + column * hop - index * clips.length + clips.margin) * SAMPLE_RATE) - bins;
      if (first + SIZE > samples.length) break;
      for (let i = 0; i < SIZE; i++) {
        real[this.reversed[i]] = this.window[i] * (samples[first + i] - 0.97 * samples[first + i - 1]);
      }
      this.transform(real, imaginary.fill(0));
      for (let bin = 0; bin < bins; bin++) {
        const level = 1 + (10 * Math.log10(real[bin] ** 2 + imaginary[bin] ** 2 + 1e-20) - loudest) / RANGE_DB;
        image.data[4 * ((bins - 1 - bin) * COLUMNS + column) + 3] = level > 0 ? 255 * level * Math.sqrt(level) : 0;
      }
    }
    const canvas = element("canvas", { width: COLUMNS, height: bins });
    const pen = canvas.getContext("2d");
    pen.putImageData(image, 0, 0);
    Object.assign(pen, { globalCompositeOperation: "source-in", fillStyle: colours.ink }).fillRect(0, 0, COLUMNS, bins);
    tiles.set(key, canvas);
    if (tiles.size > KEPT) tiles.delete(tiles.keys().next().value);
    return canvas;
  }

  /** A radix-2 FFT in place, of values in bit-reversed order. */
  transform(real, imaginary) {
    const { cos, sin } = this;
    const size = real.length;
    for (let half = 1; half < size; half *= 2) {
      for (let k = 0; k < half; k++) {
        const turn = (k * size) / (2 * half);
        for (let a = k, b = k + half; a < size; a += 2 * half, b += 2 * half) {
          const re = real[b] * cos[turn] - imaginary[b] * sin[turn];
          const im = real[b] * sin[turn] + imaginary[b] * cos[turn];
          real[b] = real[a] - re;
          imaginary[b] = imaginary[a] - im;
          real[a] += re;
          imaginary[a] += im;
        }
      }
    }
  }
}

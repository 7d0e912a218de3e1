/** The whole recording, with every doubt and the place of the close view. */
class Overview extends Surface {
  constructor(canvas, duration) {
    super(canvas);
    Object.assign(this, { duration, levels: [0] });
  }

  /** Draws what does not move while the sound plays. */
  show(outline) {
    this.refresh();
    const { width, height, levels } = this;
    for (let x = 0; x < width; x++) {
      const first = Math.floor((x / width) * levels.length);
      const own = levels.slice(first, Math.max(first + 1, Math.floor(((x + 1) / width) * levels.length)));
      const half = Math.max(0.5, (Math.max(...own) / 100) * (height / 2 - 5));
      this.box("wave", x, height / 2 - half, 1, 2 * half, 0.7);
    }
    const mark = (colour, start, end, y, thickness) => {
      const [from, to] = [start, end].map((time) => (time / this.duration) * width);
      this.box(colour, Math.min(from, width - 3), y, Math.max(3, to - from), thickness);
    };
    for (const item of outline.words) if (item.edited) mark("edited", item.start, item.end, 0, 3);
    for (const { first, last } of outline.doubts) mark(first.kind, first.start, last.end, height - 6, 6);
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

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
    const kinds = ["aligned", "uncertain", "unspoken", "untranscribed", "filler", "edited"];
    const names = ["card", "ink", "faint", "wave", "accent", "on-accent", ...kinds];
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

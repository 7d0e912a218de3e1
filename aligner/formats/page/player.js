const SAMPLE_RATE = 16000;

/** The recording, as clips that are decoded on demand. Only the last few that were used stay in memory. */
class Clips {
  static KEPT = 12;
  static PEAKS_PER_S = 1000;

  constructor(data, elements) {
    this.length = data.clipLength;
    this.margin = data.margin;
    this.elements = elements;
    this.decoder = new OfflineAudioContext(1, 1, SAMPLE_RATE);
    this.cache = new Map();
    this.onload = this.onerror = () => {};
  }

  /** Gives `{ready, buffer, peaks}`. The last two are there once the promise `ready` has resolved. */
  get(index) {
    const clip = this.cache.get(index) ?? this.decode(index);
    this.cache.delete(index);
    this.cache.set(index, clip);
    if (this.cache.size > Clips.KEPT) this.cache.delete(this.cache.keys().next().value);
    return clip;
  }

  decode(index) {
    const bytes = Uint8Array.from(atob(this.elements[index].textContent), (char) => char.charCodeAt(0));
    const clip = {};
    clip.ready = this.decoder.decodeAudioData(bytes.buffer).then((buffer) => {
      const samples = buffer.getChannelData(0).subarray(Math.round(this.margin * SAMPLE_RATE));
      const step = SAMPLE_RATE / Clips.PEAKS_PER_S;
      clip.buffer = buffer;
      clip.peaks = new Float32Array(Math.ceil(samples.length / step));
      for (let i = 0; i < samples.length; i++) {
        const k = Math.floor(i / step);
        clip.peaks[k] = Math.max(clip.peaks[k], Math.abs(samples[i]));
      }
      this.onload();
    }, () => this.onerror());
    return clip;
  }
}

/** Plays any stretch of the clips, starting and ending on the sample. */
class Player {
  static AHEAD_S = 10;

  constructor(clips, duration) {
    this.clips = clips;
    this.duration = duration;
    this.position = 0;
    this.run = null;
    this.onchange = () => {};
  }

  get playing() {
    return this.run !== null;
  }

  /** The time that is being heard, in seconds. */
  get time() {
    if (this.run?.origin === undefined) return this.position;
    const heard = this.context.currentTime - (this.context.outputLatency || 0) - this.run.origin;
    return Math.min(Math.max(heard, this.position), this.run.to);
  }

  /** Plays to the end, or plays up to `to` and goes back to `from`. */
  play(from, to) {
    this.pause();
    this.context ??= new AudioContext({ sampleRate: SAMPLE_RATE });
    this.position = Math.min(Math.max(from, 0), this.duration);
    const rest = to === undefined ? this.duration : this.position;
    this.run = { to: Math.min(to ?? Infinity, this.duration), rest, queued: this.position, sources: new Set() };
    this.feed(this.run);
    this.onchange();
  }

  pause(position = this.time) {
    const run = this.run;
    this.run = null;
    this.position = position;
    for (const source of run?.sources ?? []) source.stop();
    this.onchange();
  }

  seek(time) {
    const position = Math.min(Math.max(time, 0), this.duration);
    if (this.playing && this.run.rest === this.duration) this.play(position);
    else this.pause(position);
  }

  /** Queues clips a little ahead of the sound, for as long as `run` is the one that is playing. */
  async feed(run) {
    const { clips, context } = this;
    await context.resume();
    for (let index = Math.floor(run.queued / clips.length); run.queued < run.to; index++) {
      while (this.run === run && run.queued - this.time > Player.AHEAD_S) {
        await new Promise((resolve) => setTimeout(resolve, 500));
      }
      if (this.run !== run) return;
      const clip = clips.get(index);
      await clip.ready;
      if (this.run !== run) return;
      if (!clip.buffer) return this.pause();

      run.origin ??= Math.round((context.currentTime + 0.03 - run.queued) * SAMPLE_RATE) / SAMPLE_RATE;
      const end = Math.min((index + 1) * clips.length, run.to);
      const source = new AudioBufferSourceNode(context, { buffer: clip.buffer });
      source.connect(context.destination);
      source.onended = () => {
        run.sources.delete(source);
        if (this.run === run && end === run.to) this.pause(run.rest);
      };
      source.start(run.origin + run.queued, run.queued - index * clips.length + clips.margin, end - run.queued);
      run.sources.add(source);
      run.queued = end;
    }
    if (this.run === run && run.origin === undefined) this.pause();
  }
}

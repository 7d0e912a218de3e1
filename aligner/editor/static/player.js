const SAMPLE_RATE = 16000;

/** The recording, as clips that are decoded on demand. Only the last few that were used stay in memory. */
class Clips {
  static KEPT = 12;
  static PEAKS_PER_S = 1000;

  /** `read` takes a clip's index, and promises its bytes. */
  constructor(data, read) {
    this.length = data.clipLength;
    this.margin = data.margin;
    this.count = Math.ceil(data.duration / data.clipLength);
    this.read = read;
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
    const clip = {};
    clip.ready = this.read(index).then((bytes) => this.decoder.decodeAudioData(bytes)).then((buffer) => {
      const samples = buffer.getChannelData(0).subarray(Math.round(this.margin * SAMPLE_RATE));
      const step = SAMPLE_RATE / Clips.PEAKS_PER_S;
      clip.buffer = buffer;
      clip.peaks = new Float32Array(Math.ceil(samples.length / step));
      for (let i = 0; i < samples.length; i++) {
        const k = Math.floor(i / step);
        clip.peaks[k] = Math.max(clip.peaks[k], Math.abs(samples[i]));
      }
      this.onload();
    }, (error) => {
      clip.failed = true;
      this.onerror(error);
    });
    return clip;
  }

  /** Has the clips that could not be read asked for again. */
  forgetFailures() {
    for (const [index, clip] of this.cache) if (clip.failed) this.cache.delete(index);
  }
}

/** Plays any stretch of the clips, starting and ending on the sample. It jumps over `skips`, which are in order. */
class Player {
  static AHEAD_S = 10;
  static FADE_S = 0.005; // on each side of a jump, which would otherwise click

  constructor(clips, duration) {
    this.clips = clips;
    this.duration = duration;
    this.position = 0;
    this.speed = 1;
    this.latency = 0;
    this.run = null;
    this.skips = [];
    this.onchange = () => {};
  }

  get playing() {
    return this.run !== null;
  }

  /** The time that is being heard, in seconds. */
  get time() {
    if (this.run?.origin === undefined) return this.position;
    let heard = (this.context.currentTime - this.latency - this.run.origin) * this.speed;
    for (const { start, end } of this.run.skips) if (heard >= start) heard += end - start;
    return Math.min(Math.max(heard, this.position), this.run.to);
  }

  /** Whether it is playing on to the end, and not just one stretch. */
  get playingOn() {
    return this.playing && this.run.rest === this.duration;
  }

  /** Plays to the end, or plays up to `to` and goes back to `rest`. */
  play(from, to = Infinity, rest = this.duration) {
    this.pause();
    this.context ??= new AudioContext({ sampleRate: SAMPLE_RATE });
    this.position = Math.min(Math.max(from, 0), this.duration);
    // A stretch that would be skipped whole was asked for by itself.
    const isSkipped = this.skips.some(({ start, end }) => start <= from && to <= end);
    const ahead = this.skips.filter(({ start, end }) => !isSkipped && end > from && start < to);
    const skips = ahead.map(({ start, end }) => ({ start: Math.max(start, this.position), end }));
    const last = skips.at(-1)?.end >= Math.min(to, this.duration) ? skips.pop().start : Math.min(to, this.duration);
    this.run = { to: last, rest, queued: this.position, skips, skipped: 0, sources: new Set() };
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
    if (this.playingOn) this.play(position);
    else this.pause(position);
  }

  setSpeed(speed) {
    const { run, time } = this;
    this.speed = speed;
    if (run) this.play(time, run.to, run.rest);
  }

  /** Queues clips a little ahead of the sound, for as long as `run` is the one that is playing. */
  async feed(run) {
    const { clips, context, speed } = this;
    await context.resume();
    // Firefox can hang for good if it is asked for this while its sound is still starting.
    setTimeout(() => this.run === run && (this.latency = context.outputLatency || 0), 1500);
    for (let next = 0; run.queued < run.to; ) {
      while (this.run === run && run.queued - this.time > Player.AHEAD_S) {
        await new Promise((resolve) => setTimeout(resolve, 500));
      }
      if (this.run !== run) return;
      const isAfterJump = run.skips[next]?.start <= run.queued;
      for (; run.skips[next]?.start <= run.queued; next++) {
        run.skipped += run.skips[next].end - run.queued;
        run.queued = run.skips[next].end;
      }
      const index = Math.floor(run.queued / clips.length);
      const clip = clips.get(index);
      await clip.ready;
      if (this.run !== run) return;
      if (!clip.buffer) return this.pause();

      const end = Math.min((index + 1) * clips.length, run.to, run.skips[next]?.start ?? Infinity);
      const [offset, length] = [run.queued - index * clips.length + clips.margin, end - run.queued];
      const buffer = speed === 1 ? clip.buffer : slowed(clip.buffer, offset, length, speed);
      const due = (run.queued - run.skipped) / speed;
      run.origin ??= Math.round((context.currentTime + 0.03 - due) * SAMPLE_RATE) / SAMPLE_RATE;
      const source = new AudioBufferSourceNode(context, { buffer });
      source.connect(this.fader(run.origin + due, length / speed, isAfterJump, end === run.skips[next]?.start));
      source.onended = () => {
        run.sources.delete(source);
        if (this.run === run && end === run.to) this.pause(run.rest);
      };
      source.start(run.origin + due, speed === 1 ? offset : 0, length / speed);
      run.sources.add(source);
      run.queued = end;
    }
    if (this.run === run && run.origin === undefined) this.pause();
  }

  /** The way to the loudspeaker for `length` seconds of sound that start at `when`. */
  fader(when, length, fadesIn, fadesOut) {
    const { context } = this;
    if (!fadesIn && !fadesOut) return context.destination;
    const node = new GainNode(context);
    const [start, fade] = [Math.max(when, 0), Math.min(Player.FADE_S, length / 2)];
    if (fadesIn) node.gain.setValueAtTime(0, start).linearRampToValueAtTime(1, start + fade);
    if (fadesOut) node.gain.setValueAtTime(1, start + length - fade).linearRampToValueAtTime(0, start + length);
    node.connect(context.destination);
    return node;
  }
}

/**
 * `length` seconds of a buffer from `offset`, slower and at the same pitch. This is WSOLA: frames are added up further
 * apart than they were taken, each from the place nearby that best continues the one before it.
 */
function slowed(buffer, offset, length, speed) {
  const [frame, hop, reach] = [400, 200, 100];
  const [first, n] = [offset, length].map((seconds) => Math.round(seconds * SAMPLE_RATE));
  // Only the stretch itself is taken, so that no sound of the next word is heard with it.
  const input = new Float32Array(n + 4 * frame);
  input.set(buffer.getChannelData(0).subarray(first, first + n), frame);
  const output = new Float32Array(Math.ceil(n / speed) + 2 * frame);
  const hann = Float32Array.from({ length: frame }, (_, i) => Math.sin((Math.PI * i) / frame) ** 2);
  for (let at = 0, taken = frame - 2 * hop; at + frame <= output.length; at += hop) {
    const [due, natural] = [frame - hop + Math.round(at * speed), taken + hop];
    let best = -Infinity;
    for (let from = due - reach; from <= due + reach; from += 2) {
      let [match, energy] = [0, 1e-9];
      for (let i = 0; i < hop; i += 3) {
        match += input[from + i] * input[natural + i];
        energy += input[from + i] ** 2;
      }
      const score = match / Math.sqrt(energy) - 1e-9 * Math.abs(from - due);
      if (score > best) [best, taken] = [score, from];
    }
    for (let i = 0; i < frame; i++) output[at + i] += hann[i] * input[taken + i];
  }
  const slow = new AudioBuffer({ length: output.length - hop, sampleRate: SAMPLE_RATE });
  slow.copyToChannel(output.subarray(hop), 0);
  return slow;
}

const byId = (id) => document.getElementById(id);
const counted = (number, noun) => `${number.toLocaleString("en")} ${noun}${number === 1 ? "" : "s"}`;

function setText(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

/** Moving about and listening. `chosen` is the selected range of items, `{first, last, withContext, phone}`, if any. */
class Review {
  static HANDS_OFF_MS = 3000; // for which scrolling by hand is respected

  constructor(data, clips) {
    Object.assign(this, { duration: data.duration, chosen: undefined, message: "", handsOffUntil: 0 });
    this.player = new Player(clips, data.duration);
    this.transcript = new Transcript(byId("transcript"));
    this.wave = new Waveform(byId("wave"), data.duration, clips);
    this.overview = new Overview(byId("overview"), data.duration);
    this.spectrogram = new Spectrogram(clips);
    this.ondraw = () => {};
    this.player.onchange = clips.onload = () => this.redraw();
    this.overview.canvas.ariaValueMax = data.duration;
    setText("total", ` / ${clock(data.duration)}`);
    new ResizeObserver(() => this.refresh()).observe(this.wave.canvas);
    matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.refresh());
  }

  setOutline(outline) {
    this.outline = outline;
    this.chosen = undefined;
    this.transcript.show(outline);
    this.wave.setOutline(outline);
    this.refresh();
  }

  setLoudness({ overview, peak }) {
    this.overview.levels = overview;
    this.wave.peak = peak;
    if (this.outline) this.refresh();
  }

  refresh() {
    this.wave.refresh();
    this.overview.show(this.outline);
    this.redraw();
  }

  redraw() {
    this.frame ??= requestAnimationFrame(() => this.draw());
  }

  draw() {
    this.frame = undefined;
    const { player, transcript, wave, overview, chosen } = this;
    const { time, playing } = player;
    const follow = player.playingOn && performance.now() > this.handsOffUntil;
    const now = playing || !chosen ? this.outline.at(time) : [];
    if (transcript.mark("now", now) && now.length && follow) transcript.reveal(now.at(-1));
    if (follow) wave.follow(time);
    wave.draw(time, chosen, now);
    overview.draw(time, wave);

    setText("time", clock(time, 2));
    setText("status", [this.message, this.describe()].filter(Boolean).join(" ") || "Click a word to hear it.");
    byId("play").classList.toggle("playing", playing);
    byId("play").ariaLabel = playing ? "Pause" : "Play";
    overview.canvas.ariaValueNow = time.toFixed(playing ? 0 : 3);
    overview.canvas.ariaValueText = clock(time);
    this.ondraw();
    if (playing) this.redraw();
  }

  get items() {
    return this.chosen ? this.outline.items.slice(this.chosen.first.index, this.chosen.last.index + 1) : [];
  }

  /** The chosen phone, where it would be if a drag ended now. */
  get phone() {
    const { chosen } = this;
    return chosen?.phone === undefined ? undefined : phonesOf(this.wave.timesOf(chosen.first))[chosen.phone];
  }

  /** Made from the present state at each frame, so that it cannot describe an earlier one. */
  describe() {
    const { chosen, items } = this;
    if (!chosen) return this.player.playingOn ? "Playing." : "";
    const { first, last } = chosen;
    if (this.phone) {
      const { text, start, end } = this.phone;
      const length = `${Math.round((end - start) * 1000)} ms`;
      return `[${isolated(String(text))}] in “${isolated(first.text)}” · ${clock(start, 3)} to ${clock(end, 3)} · ${length}`;
    }
    const { doubts } = this.outline;
    const number = doubts.findIndex((doubt) => doubt.first === first && doubt.last === last) + 1;
    const text = [...items.slice(0, 6).map((item) => item.text).join(" ")];
    const quoted = `“${isolated(text.slice(0, 60).join(""))}${items.length > 6 || text.length > 60 ? " …" : ""}”`;
    const facts = [first.kind === "filler" ? "A hesitation" : quoted];
    if (first.speaker && this.outline.hasSpeakers) facts.push(first.speaker);
    if (doubts[number - 1]?.isOfSpeaker) facts.push("may be another speaker");
    if (!["aligned", "filler"].includes(first.kind) && last.kind === first.kind) facts.push(first.kind);
    const [start, end] = Outline.spanOf(items.map((item) => ({ timed: item.timed, ...this.wave.timesOf(item) })));
    if (items.some((item) => item.timed)) facts.push(`${clock(start, 3)} to ${clock(end, 3)}`);
    const { confidence, heard } = first.record;
    if (first === last && first.kind === "uncertain" && typeof heard === "string") facts.push(`heard as “${isolated(heard)}”`);
    if (first === last && first.edited) facts.push("edited");
    else if (first === last && first.timed && confidence != null) facts.push(`confidence ${Math.round(confidence * 100)}%`);
    return (number ? `Doubt ${number} of ${doubts.length}: ` : "") + facts.map((fact) => (fact === first.speaker ? isolated(fact) : fact)).join(" · ");
  }

  /** Shows `message` until the next choice. */
  say(message) {
    this.message = message;
    this.redraw();
  }

  /** With `stay`, the close view does not move. */
  choose(first, last = first, { withContext = false, stay = false } = {}) {
    this.chosen = first && { first, last, withContext };
    this.handsOffUntil = 0;
    this.transcript.mark("chosen", this.items);
    this.transcript.main.className = !first ? "" : first === last ? "one" : "several";
    this.say("");
    if (!first) return;
    const [start, end] = Outline.spanOf(this.items);
    this.player.pause(start);
    this.transcript.reveal(first);
    if (!stay) this.wave.show(start, end);
  }

  /** Chooses phone `k` of a word, or the nearest that it has. */
  choosePhone(item, k) {
    const { message } = this;
    const isSame = this.chosen?.first === item && this.chosen.last === item;
    if (!isSame) this.choose(item, item, { stay: true });
    const { length } = phonesOf(item.record);
    if (length) this.chosen.phone = clamp(k, 0, length - 1);
    this.say(isSame ? message : "");
  }

  /** Plays what is chosen. Of words that have no time, there is only the speech around them to play. */
  hear(withContext = this.chosen?.withContext) {
    if (!this.chosen) this.choose(this.outline.near(this.player.time));
    if (!this.chosen) return;
    if (this.phone) {
      const { start, end } = withContext ? this.chosen.first : this.phone;
      return this.player.play(start, end, this.phone.start);
    }
    const span = Outline.spanOf(this.items);
    const [from, to] = withContext || span[0] === span[1] ? this.outline.withContext(span) : span;
    this.player.play(from, to, span[0]);
  }

  visit(first, last, options) {
    if (!first) return;
    this.choose(first, last, options);
    this.hear();
  }

  /** Selects from the item where the selection began up to `item`. */
  extendTo(item) {
    if (!item) return;
    const anchor = this.chosen?.anchor ?? this.chosen?.first ?? item;
    this.choose(...[anchor, item].sort((a, b) => a.index - b.index));
    Object.assign(this.chosen, { anchor, head: item });
    this.transcript.reveal(item);
  }

  extend(direction) {
    if (!this.chosen) return this.stepWord(direction);
    this.extendTo(this.outline.items[(this.chosen.head ?? this.chosen.last).index + direction]);
  }

  /** Chooses the whole line or cue, or with `onwards` the rest of it. */
  chooseLine(onwards) {
    const first = this.chosen?.first ?? this.outline.near(this.player.time);
    if (!first) return;
    const own = (item) => this.outline.paragraphs[item.paragraph].items;
    this.choose(onwards ? first : own(first)[0], own(this.chosen?.last ?? first).at(-1));
  }

  seek(time) {
    this.choose(undefined);
    this.player.seek(time);
    this.wave.show(this.player.time);
    const near = this.outline.near(this.player.time);
    if (near) this.transcript.reveal(near);
  }

  togglePlay() {
    const { player } = this;
    if (player.playing) return player.pause();
    this.choose(undefined);
    player.play(player.time < this.duration ? player.time : 0);
  }

  /** The reader's place as an index into the items. Between two items it is a half. */
  place() {
    const { time } = this.player;
    if (this.chosen) return this.chosen.first.index;
    if (time === 0) return -0.5;
    const near = this.outline.near(time);
    return near ? near.index + (near.start > time ? -0.5 : near.end <= time ? 0.5 : 0) : -0.5;
  }

  stepWord(direction) {
    const place = this.place();
    this.visit(this.outline.items[direction > 0 ? Math.floor(place + 1) : Math.ceil(place - 1)]);
  }

  stepLine(direction) {
    const { items, paragraphs } = this.outline;
    const here = this.place() < 0 ? -1 : items[Math.floor(this.place())].paragraph;
    const others = direction > 0 ? paragraphs.slice(here + 1) : paragraphs.slice(0, Math.max(here, 0)).reverse();
    const own = others.find((paragraph) => paragraph.items.length)?.items;
    this.visit(own?.find((item) => item.kind !== "note" && item.kind !== "punctuation") ?? own?.[0]);
  }

  /** The next or previous of some ranges, going round at the ends. */
  nextOf(ranges, direction, place = this.place()) {
    return direction > 0
      ? ranges.find(({ first }) => first.index > place) ?? ranges[0]
      : ranges.findLast(({ first }) => first.index < place) ?? ranges.at(-1);
  }

  stepDoubt(direction) {
    // What took the place of something that was removed has not been heard yet.
    const doubt = this.nextOf(this.outline.doubts, direction, this.place() - (this.chosen?.unheard ? 0.5 : 0));
    if (doubt) this.visit(doubt.first, doubt.last, { withContext: true });
    else this.say("No doubts are left.");
  }

  zoom(factor, about) {
    const [start, end] = this.chosen ? Outline.spanOf(this.items) : [this.player.time, this.player.time];
    this.wave.zoom(factor, about ?? (start + end) / 2);
    if (about === undefined && !this.wave.holds(start, end)) this.wave.moveTo((start + end - this.wave.span) / 2);
    this.redraw();
  }

  handsOff() {
    this.handsOffUntil = performance.now() + Review.HANDS_OFF_MS;
  }

  pan(seconds) {
    this.handsOff();
    this.wave.moveTo(this.wave.left + seconds);
    this.redraw();
  }

  nextSpeed() {
    const speeds = [1, 0.75, 0.5];
    this.player.setSpeed(speeds[(speeds.indexOf(this.player.speed) + 1) % speeds.length]);
    setText("speed", `${this.player.speed}×`);
    byId("speed").classList.toggle("on", this.player.speed !== 1);
  }

  toggleSpectrogram() {
    this.wave.spectrogram = this.wave.spectrogram ? null : this.spectrogram;
    byId("spectrogram").ariaPressed = Boolean(this.wave.spectrogram);
    this.redraw();
  }
}

/** The search box. It also takes a time, such as 12:30. */
class Search {
  constructor(review) {
    Object.assign(this, { review, field: byId("query"), found: [] });
    this.find = findText;
    this.field.addEventListener("input", () => {
      this.update();
      this.step(1, this.origin - 0.25, false);
    });
    this.field.addEventListener("keydown", (event) => {
      if (event.key === "Enter" && !event.isComposing) this.step(event.shiftKey ? -1 : 1);
    });
  }

  open() {
    this.origin = this.review.place();
    byId("finder").hidden = false;
    this.field.focus();
    this.field.select();
    this.update();
  }

  close() {
    byId("finder").querySelector(":focus")?.blur();
    byId("finder").hidden = byId("replacer").hidden = true;
    this.update();
  }

  update() {
    const { outline, transcript } = this.review;
    this.found = byId("finder").hidden ? [] : this.find(outline, this.field.value);
    transcript.mark("found", this.found.flatMap(({ first, last }) => outline.items.slice(first.index, last.index + 1)));
    setText("matches", this.field.value.trim() ? `${this.found.length} found` : "");
  }

  step(direction, place = this.review.place(), aloud = true) {
    const { review, found } = this;
    const typed = this.field.value.trim();
    const match = review.nextOf(found, direction, place);
    if (match) {
      review.choose(match.first, match.last);
      if (aloud) review.hear();
      setText("matches", `${found.indexOf(match) + 1} of ${found.length}`);
    } else if (aloud && /^\d+(:\d\d){1,2}(\.\d+)?$/.test(typed)) {
      review.seek(typed.split(":").reduce((seconds, part) => 60 * seconds + Number(part), 0));
      this.close();
    }
  }
}

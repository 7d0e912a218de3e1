const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const clips = new Clips(data, [...document.querySelectorAll("script.clip")]);
const player = new Player(clips, data.duration);
const transcript = new Transcript(byId("transcript"));
const wave = new Waveform(byId("wave"), data, clips, transcript);
const overview = new Overview(byId("overview"), data, transcript);

// How much is played on each side of the place where words are missing, and how long scrolling by hand is respected.
const CONTEXT_S = 1.2;
const HANDS_OFF_MS = 3000;
let handsOffUntil = 0;
let drawPending = false;

function redraw() {
  if (!drawPending) requestAnimationFrame(draw);
  drawPending = true;
}

function draw() {
  drawPending = false;
  const time = player.time;
  const follow = player.playing && performance.now() > handsOffUntil;
  const chosen = transcript.marked.chosen;
  const item = player.playing || !chosen || chosen.timed ? transcript.at(time) : undefined;
  if (transcript.mark("now", item) && item && follow && (!chosen || chosen.timed)) transcript.reveal(item);
  if (follow) wave.show(time);
  wave.draw(time);
  overview.draw(time, wave);

  byId("clock").firstChild.data = clock(time, 2);
  byId("play").classList.toggle("playing", player.playing);
  byId("play").setAttribute("aria-label", player.playing ? "Pause" : "Play");
  overview.canvas.setAttribute("aria-valuenow", time.toFixed(player.playing ? 0 : 3));
  overview.canvas.setAttribute("aria-valuetext", clock(time));
  if (player.playing) redraw();
}

function describe(first, last) {
  const words = transcript.items.slice(first.index, Math.min(last.index + 1, first.index + 6));
  const more = last.index >= first.index + 6 ? " …" : "";
  const facts = [`“${words.map((item) => item.span.textContent).join(" ").slice(0, 60)}${more}”`];
  if (first.kind !== "aligned") facts.push(first.kind);
  if (first.timed) facts.push(`${clock(first.start, 2)} to ${clock(last.end, 2)}`);
  const confidence = first.span.dataset.confidence;
  if (first.timed && first === last && confidence) facts.push(`confidence ${Math.round(confidence * 100)}%`);
  return facts.join(" · ");
}

function hear(first, last = first, prefix = "") {
  const around = first.timed ? 0 : CONTEXT_S;
  handsOffUntil = 0;
  transcript.mark("chosen", first);
  transcript.reveal(first);
  wave.show(first.start - around, last.end + around);
  byId("status").textContent = prefix + describe(first, last);
  player.play(first.start - around, last.end + around);
}

function seek(time) {
  handsOffUntil = 0;
  transcript.mark("chosen", undefined);
  player.seek(time);
  wave.show(player.time);
  const near = transcript.timed[transcript.indexAfter(player.time)] ?? transcript.timed.at(-1);
  if (near) transcript.reveal(near);
}

function togglePlay() {
  if (player.playing) return player.pause();
  handsOffUntil = 0;
  transcript.mark("chosen", undefined);
  player.play(player.time < data.duration ? player.time : 0);
}

/** The reader's place as an index into the items. Between two items it is a half. */
function place() {
  const current = transcript.marked.chosen ?? transcript.at(player.time);
  if (current && (transcript.marked.chosen || player.time > 0)) return current.index;
  if (player.time === 0) return -0.5;
  return (transcript.timed[transcript.indexAfter(player.time) - 1]?.index ?? -1) + 0.5;
}

function stepWord(direction) {
  const item = transcript.items[direction > 0 ? Math.floor(place() + 1) : Math.ceil(place() - 1)];
  if (item) hear(item);
}

function stepDoubt(direction) {
  const { doubts } = transcript;
  const here = place();
  if (!doubts.length) return;
  const found = direction > 0
    ? doubts.find(({ first }) => first.index > here) ?? doubts[0]
    : doubts.findLast(({ first }) => first.index < here) ?? doubts.at(-1);
  hear(found.first, found.last, `Doubt ${doubts.indexOf(found) + 1} of ${doubts.length}: `);
}

function zoom(factor) {
  wave.zoom(factor, player.time);
  redraw();
}

function handsOff() {
  handsOffUntil = performance.now() + HANDS_OFF_MS;
}

function pan(seconds) {
  handsOff();
  wave.moveTo(wave.left + seconds);
  redraw();
}

const KEYS = {
  " ": togglePlay,
  ArrowRight: () => stepWord(1),
  ArrowLeft: () => stepWord(-1),
  Enter: () => {
    const item = transcript.items[place()];
    if (item) hear(item);
  },
  n: () => stepDoubt(1),
  p: () => stepDoubt(-1),
  "+": () => zoom(1 / 1.6),
  "=": () => zoom(1 / 1.6),
  "-": () => zoom(1.6),
};
const SLIDER_STEPS_S = {
  ArrowRight: 5, ArrowUp: 5, PageUp: 60, End: Infinity,
  ArrowLeft: -5, ArrowDown: -5, PageDown: -60, Home: -Infinity,
};

document.addEventListener("keydown", (event) => {
  const key = event.key.length === 1 ? event.key.toLowerCase() : event.key;
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.target instanceof HTMLButtonElement && (key === " " || key === "Enter")) return;
  if (event.target === overview.canvas && key in SLIDER_STEPS_S) seek(player.time + SLIDER_STEPS_S[key]);
  else if (key in KEYS) KEYS[key]();
  else return;
  event.preventDefault();
});

for (const [id, action] of Object.entries({
  play: togglePlay,
  "next-doubt": KEYS.n,
  "previous-doubt": KEYS.p,
  "zoom-in": KEYS["+"],
  "zoom-out": KEYS["-"],
})) {
  byId(id).addEventListener("click", (event) => {
    // After a click with the mouse, Space should play, and not press this button again.
    if (event.detail) byId(id).blur();
    action();
  });
}

transcript.element.addEventListener("click", (event) => {
  const item = transcript.byElement.get(event.target);
  if (item) hear(item);
});
for (const type of ["wheel", "touchmove", "pointerdown"]) {
  transcript.element.addEventListener(type, handsOff, { passive: true });
}

let drag = null;
wave.canvas.addEventListener("pointerdown", (event) => {
  drag = { x: event.clientX, moved: false };
  wave.canvas.setPointerCapture(event.pointerId);
});
wave.canvas.addEventListener("pointermove", (event) => {
  if (!wave.canvas.hasPointerCapture(event.pointerId) || (!drag.moved && Math.abs(event.clientX - drag.x) < 5)) return;
  pan(((drag.x - event.clientX) / wave.width) * wave.span);
  drag = { x: event.clientX, moved: true };
});
wave.canvas.addEventListener("click", (event) => {
  if (drag?.moved) return;
  const time = wave.left + wave.share(event) * wave.span;
  const item = event.offsetY > Waveform.RULER && transcript.at(time);
  if (item) hear(item);
  else seek(time);
});
wave.canvas.addEventListener("wheel", (event) => {
  event.preventDefault();
  if (event.ctrlKey) wave.zoom(Math.exp(event.deltaY / 200), wave.left + wave.share(event) * wave.span);
  pan(event.ctrlKey ? 0 : ((event.deltaX + event.deltaY) / wave.width) * wave.span);
}, { passive: false });

overview.canvas.addEventListener("pointerdown", (event) => {
  overview.canvas.setPointerCapture(event.pointerId);
  event.preventDefault(); // or it takes the focus, and the arrow keys with it
  seek(overview.share(event) * data.duration);
});
overview.canvas.addEventListener("pointermove", (event) => {
  if (overview.canvas.hasPointerCapture(event.pointerId)) seek(overview.share(event) * data.duration);
});

function refresh() {
  wave.refresh();
  overview.refresh();
  redraw();
}

const total = Object.assign(document.createElement("span"), { className: "total" });
total.textContent = ` / ${clock(data.duration)}`;
byId("clock").append("", total);
overview.canvas.setAttribute("aria-valuemax", data.duration);
byId("next-doubt").disabled = byId("previous-doubt").disabled = !transcript.doubts.length;
player.onchange = clips.onload = redraw;
clips.onerror = () => (byId("status").textContent = "This browser cannot play the sound, which is Opus in WebM.");
refresh();
new ResizeObserver(refresh).observe(wave.canvas);
matchMedia("(prefers-color-scheme: dark)").addEventListener("change", refresh);

// Puts the parts together, and says what each command does.

const data = JSON.parse(byId("data").textContent);
const server = data.links && new Server(data.links);
const embedded = document.querySelectorAll("script.clip");
const clips = new Clips(data, async (index) => {
  if (server) return (await server.fetch("clip", {}, `&index=${index}`)).arrayBuffer();
  const text = atob(embedded[index].textContent);
  const bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  return bytes.buffer;
});
const review = new Review(data, clips);
const field = new Field(review, `${Draft.PREFIX}${data.id}:${data.inPlace ? "" : data.version}`);
const editor = new Editor(new Result(parseExactly(byId("result").textContent), data.limits), review, field);
const search = new Search(review);
const saving = new Saving(data, editor, server);
const gestures = new Gestures(review, editor);

const nudging = (side, direction) => (far) => editor.able.nudge && editor.nudge(side, direction * (far ? 0.05 : 0.01));
// These change nothing, so they leave text that is being typed where it is.
const LOOKING = {
  play: () => review.togglePlay(),
  hear: (other) => review.hear(other ? !review.chosen?.withContext : undefined),
  next: (extend) => (extend ? review.extend(1) : review.stepWord(1)),
  previous: (extend) => (extend ? review.extend(-1) : review.stepWord(-1)),
  nextLine: () => review.stepLine(1),
  previousLine: () => review.stepLine(-1),
  nextDoubt: () => review.stepDoubt(1),
  previousDoubt: () => review.stepDoubt(-1),
  zoomIn: () => review.zoom(1 / 1.6),
  zoomOut: () => review.zoom(1.6),
  spectrogram: () => review.toggleSpectrogram(),
  speed: () => review.nextSpeed(),
  find: () => search.open(),
  nextMatch: () => search.step(1),
  previousMatch: () => search.step(-1),
  help: () => byId("help").showModal(),
  escape: () => {
    if (gestures.drag) gestures.cancel();
    else if (field.isOpen) field.close();
    else if (!byId("finder").hidden) search.close();
    else review.choose(undefined);
  },
  stopTyping: () => field.close(),
  stopFinding: () => search.close(),
  dismiss: () => dismissWarning(),
  linked: () => editor.toggleLinked(),
  discard: () => saving.discard(),
};
const COMMANDS = {
  ...LOOKING,
  accept: () => editor.accept(),
  correct: () => editor.correct(),
  add: (before) => editor.add(before ? -1 : 1),
  remove: () => editor.remove(),
  spoken: () => editor.toggleSpoken(),
  realign: () => (server ? server.realign(editor) : review.say("Aligning again needs align serve.")),
  startEarlier: nudging("start", -1),
  startLater: nudging("start", 1),
  endEarlier: nudging("end", -1),
  endLater: nudging("end", 1),
  undo: (again) => editor.turn(again ? 1 : -1),
  redo: () => editor.turn(1),
  save: () => saving.save(),
  download: () => saving.download(),
  overwrite: () => saving.overwrite(),
};

function run(command, withShift) {
  if (gestures.drag?.edge && command !== "escape") return;
  if (!(command in LOOKING) && !field.finish()) return;
  const { able } = editor;
  if (command in able && !able[command] && command !== "undo") {
    if (command !== "redo") review.say(command === "correct" && review.chosen ? "Choose words of one line." : "Choose a word first.");
  } else {
    COMMANDS[command](withShift);
  }
}

editor.onchange = () => {
  saving.keep();
  search.update();
};
clips.onerror = (error) => {
  if (error instanceof Refusal) warn(error.message, error.cause);
  else warn("This browser cannot play the sound, which is Opus in WebM.");
};
listenToCommands(review, run);
listenToText(review, editor);
listenToOverview(review);
if (server) {
  byId("realign").hidden = byId("home").hidden = false;
  byId("home").href = data.links.home;
  server.onback = () => clips.forgetFailures();
  server.fetch("loudness").then((response) => response.json()).then((found) => {
    review.setLoudness(found);
    if (Math.abs(found.duration - data.duration) > 0.5) {
      warn(`The recording lasts ${clock(found.duration)}, but the result is of ${clock(data.duration)}. Is it the same one?`);
    }
  }, clips.onerror);
} else {
  review.setLoudness(data.loudness);
}
saving.restore();

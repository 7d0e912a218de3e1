// Puts the parts together, and says what each command does.

import { Formats } from "./formats/formats.js";
import { cuesTab } from "./panels/cues.js";
import { cutTab } from "./panels/cut.js";
import { Files } from "./panels/files.js";
import { Limits } from "./panels/limits.js";
import { phonesTab } from "./panels/phones.js";
import { Picture } from "./panels/picture.js";
import { Reviewing } from "./panels/reviewing.js";
import { speakersTab } from "./panels/speakers.js";
import { Tabs } from "./panels/tabs.js";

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
// Made at first use, since Firefox takes a fifth of a second over its patterns.
const formats = () => (formats.made ??= new Formats(data.rules));
const limits = new Limits(() => editor.rearrange());
const files = new Files(editor, formats, limits, server, data);
const reviewing = new Reviewing(editor, search, saving, server);
const picture = new Picture(review.player, data.videoOffset ?? 0);
const tabs = new Tabs(editor, {
  words: {},
  speakers: speakersTab(editor),
  cues: cuesTab(editor, formats, limits),
  phones: phonesTab(editor),
  cut: cutTab(editor, () => files.downloadText()),
});

const nudging = (side, direction) => (far) => editor.able.nudge && editor.nudge(side, direction * (far ? 0.05 : 0.01));
// These change nothing, so they leave text that is being typed where it is.
const LOOKING = {
  ...tabs.commands("looks"),
  nextTab: (backwards) => tabs.step(backwards ? -1 : 1),
  chooseLine: (onwards) => review.chooseLine(onwards),
  chooseRest: () => review.chooseLine(true),
  replace: () => reviewing.openReplacing(),
  limits: () => byId("limits").showModal(),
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
  ...tabs.commands("edits"),
  takeHeard: () => reviewing.takeHeard(),
  replaceAll: () => reviewing.replaceAll(),
  finish: (unmarks) => (unmarks ? reviewing.mark(false) : reviewing.finish()),
  toggleReviewed: () => (reviewing.isReviewed ? reviewing.mark(false) : reviewing.finish()),
  files: () => byId("files").showModal(),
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

/** Runs what a common key or button means in the tab that is shown. Shift and an arrow choose words in any. */
function run(asked, withShift) {
  runExactly((!(withShift && asked in LOOKING) && tabs.shown.instead?.[asked]) || asked, withShift);
}

function runExactly(command, withShift) {
  if (gestures.drag?.edge && command !== "escape") return;
  if (!(command in LOOKING) && !field.finish()) return;
  const { able } = editor;
  if (command in able && !able[command] && command !== "undo") {
    if (command !== "redo") review.say(command === "correct" && review.chosen ? "Choose words of one line." : "Choose a word first.");
  } else {
    COMMANDS[command](withShift);
  }
}

editor.ask = run;
editor.askAgain = runExactly;
editor.onoutline = (outline) => tabs.shown.arrange?.(outline);
review.wave.overlay = (view) => tabs.shown.overlay?.(view);
review.ondraw = () => {
  tabs.shown.draw?.();
  editor.offer({ ...editor.able, ...tabs.shown.able?.() });
  reviewing.draw();
  picture.follow();
};
byId("replacer").addEventListener("submit", (event) => {
  event.preventDefault();
  run("replaceAll");
});
editor.onrearrange = () => search.update();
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
  if (data.links.video) picture.open(data.links.video);
  if (data.links.next) byId("reviewed").title = "Mark as reviewed, save, and open the next (M)";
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
tabs.restore();

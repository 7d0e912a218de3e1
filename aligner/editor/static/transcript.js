/** An element with properties and children. Strings become text, never markup. */
function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** The text on the page. An edit replaces only the paragraphs that look different after it. */
class Transcript {
  static ROLES = { uncertain: "mark", unspoken: "deletion", untranscribed: "insertion" };

  constructor(main) {
    Object.assign(this, { main, rows: [], marked: {} });
    main.replaceChildren();
  }

  static classOf({ kind, edited, record }) {
    return `${kind}${edited ? " edited" : ""}${record.struck === true ? " struck" : ""}${["cue", "row"].includes(record.break) ? " shaped" : ""}`;
  }

  show(outline) {
    for (const name of Object.keys(this.marked)) this.mark(name, []);
    const rows = outline.paragraphs.map((paragraph) => {
      const start = paragraph.items.find((item) => item.timed)?.start;
      const time = paragraph.caption ?? (start === undefined ? "" : clock(start));
      const looks = paragraph.pieces.map((piece) => (piece.kind ? `\0${Transcript.classOf(piece)}\0${piece.text}\0` : piece));
      const { speaker, unsure, aside, look } = paragraph;
      return { paragraph, time, key: [time, speaker, unsure, aside, look, looks.join("")].join("\0") };
    });
    const old = Map.groupBy(this.rows, (row) => row.key);
    for (const row of rows) Object.assign(row, old.get(row.key)?.shift() ?? this.build(row), { paragraph: row.paragraph });
    this.rows = rows;
    for (const unused of old.values()) for (const row of unused) row.node.remove();
    let next = this.main.firstChild;
    for (const { node } of rows) {
      if (node === next) next = next.nextSibling;
      else this.main.insertBefore(node, next);
    }
  }

  build({ paragraph, time }) {
    const spans = [];
    const said = paragraph.items.filter((item) => item.kind !== "note");
    const text = element("p", { dir: directionOf(said.map((item) => item.text).join(" ")) });
    if (paragraph.language) text.lang = paragraph.language;
    const label = paragraph.unsure ? { className: "speaker unsure", title: "May be another speaker" } : { className: "speaker" };
    if (paragraph.speaker) text.append(element("b", label, paragraph.speaker), " ");
    for (const piece of paragraph.pieces) {
      if (piece.kind) {
        spans.push(element("span", { className: Transcript.classOf(piece) }, piece.text));
        if (piece.kind in Transcript.ROLES) spans.at(-1).role = Transcript.ROLES[piece.kind];
      }
      if (piece) text.append(piece.kind ? spans.at(-1) : piece);
    }
    const className = paragraph.look ? `line ${paragraph.look}` : "line";
    const node = element("div", { className }, element("time", { ariaHidden: "true" }, time), text);
    if (paragraph.aside) {
      node.append(element("div", { className: "aside" }, ...paragraph.aside.map((fact) => element("small", {}, fact))));
    }
    return { spans, node };
  }

  spanOf(item) {
    const { paragraph, spans } = this.rows[item.paragraph];
    return spans[item.index - paragraph.items[0].index];
  }

  rowOf(inner) {
    const line = inner.closest(".line");
    return this.rows.find(({ node }) => node === line);
  }

  itemOf(span) {
    const row = this.rowOf(span);
    return row?.paragraph.items[row.spans.indexOf(span)];
  }

  /** The first and last item of the text that is selected in the browser's way, if there are several. */
  selected() {
    const selection = getSelection();
    if (selection.isCollapsed || !this.main.contains(selection.anchorNode)) return undefined;
    const range = selection.getRangeAt(0);
    const rows = this.rows.filter(({ node }) => range.intersectsNode(node));
    const items = rows.flatMap(({ paragraph, spans }) => paragraph.items.filter((_, k) => range.intersectsNode(spans[k])));
    return items.length > 1 ? [items[0], items.at(-1)] : undefined;
  }

  /** Gives the class `name` to these items alone, and says whether that is a change. */
  mark(name, items) {
    const [old, spans] = [this.marked[name] ?? [], items.map((item) => this.spanOf(item))];
    if (old.length === spans.length && old.every((span, k) => span === spans[k])) return false;
    for (const span of old) span.classList.remove(name);
    for (const span of spans) span.classList.add(name);
    this.marked[name] = spans;
    return true;
  }

  reveal(item) {
    const span = (this.wanted = this.spanOf(item));
    const view = this.main.getBoundingClientRect();
    const box = span.getClientRects()[0];
    if (box && box.top >= view.top && box.bottom <= view.bottom - 24) return;
    span.scrollIntoView({ block: "center" });
    // Lines that come into view take on their real height, which can push the word out again.
    requestAnimationFrame(() => requestAnimationFrame(() => this.wanted.scrollIntoView({ block: "nearest" })));
  }
}

// Accents, Hebrew points, Arabic vowel signs and hamza, the tatweel, and invisible marks. Indic vowel signs are letters.
const UNSOUGHT = /[\u0300-\u036f\u0591-\u05c7\u0610-\u061a\u0640\u064b-\u065f\u0670\u06d6-\u06ed\p{Cf}\p{P}]/gu;
const ALIKE = { "ٱ": "ا", "ى": "ي", "ی": "ي", "ک": "ك", "ة": "ه", "ς": "σ", "ß": "ss", "ı": "i" };

/** Text without what people leave out or type in another way when they search. */
function fold(text) {
  const plain = text.normalize("NFKD").replace(UNSOUGHT, "").toLowerCase().trim();
  const withLetters = plain.replace(/[^\0-~]/g, (char) => ALIKE[char] ?? char);
  return withLetters.replace(/[٠-٩۰-۹]/g, (digit) => digit.charCodeAt(0) % 16);
}

/** The runs of items that hold `query`, whatever their case, accents and punctuation. */
function findText(outline, query) {
  // Where a script has no spaces, people put them in different places.
  const gap = UNSPACED.test(query) ? "" : " ";
  const wanted = fold(query).replace(/\s+/g, gap);
  if (!wanted) return [];
  if (outline.index?.gap !== gap) {
    const items = outline.items.filter((item) => item.kind !== "filler" && item.kind !== "punctuation");
    const texts = items.map((item) => fold(item.text).replace(/\s+/g, gap) + gap);
    let reached = 0;
    outline.index = { gap, text: texts.join(""), ends: items.map((item, k) => ({ item, end: (reached += texts[k].length) })) };
  }
  const { text, ends } = outline.index;
  const itemAt = (offset) => ends[bisect(ends, ({ end }) => end > offset)].item;
  const found = [];
  for (let at = text.indexOf(wanted); at >= 0; at = text.indexOf(wanted, at + wanted.length)) {
    if (found.at(-1)?.first !== itemAt(at)) found.push({ first: itemAt(at), last: itemAt(at + wanted.length - 1) });
  }
  return found;
}

// Dividing and joining lines. The text and the words stay as they are.

const OF_PLACE = ["text", "start", "end", "char_start", "char_end", "source"];
const TAG = /^<(\/?)([a-z]+)[^>]*>$/i;

/**
 * The tags that are in force after some markup: those not closed, and all of ASS's, which never close.
 * @param {Markup[]} markup
 */
function openTags(markup) {
  /** @type {string[]} */
  const open = [];
  for (const typed of markup.filter(([, length]) => !length).map((each) => each[2])) {
    const [, closes, name] = TAG.exec(typed) ?? [];
    const at = open.findLastIndex((other) => TAG.exec(other)?.[2] === name);
    if (!closes) open.push(typed);
    else if (at >= 0) open.splice(at, 1);
  }
  return open;
}

/**
 * @param {Source} source
 * @param {Markup[]} markup
 * @returns {Source}
 */
function withMarkup({ markup: _, ...source }, markup) {
  return markup.length ? { ...source, markup } : source;
}

/**
 * What two cues keep of the one that they were. Each has its styles, and a share of its old time.
 * @param {Source} source
 * @param {number} end where the first one's text ends
 * @param {number} start where the second one's starts
 * @param {number} length of the whole text
 * @returns {[Source, Source]}
 */
function dividedSource(source, end, start, length) {
  const markup = source.markup ?? [];
  const isEarly = (/** @type {Markup} */ [at, , typed]) => at < end || (at < start && typed.startsWith("</"));
  const early = markup.filter(isEarly);
  const late = markup.filter((each) => !isEarly(each) && (each[0] >= start || !each[1]));
  const open = openTags(early);
  const names = open.flatMap((typed) => TAG.exec(typed)?.[2] ?? []).filter((name) => name !== "v");
  const first = withMarkup(source, [
    ...early.map(([at, size, typed]) => /** @type {Markup} */ ([Math.min(at, end), size, typed])),
    ...names.toReversed().map((name) => /** @type {Markup} */ ([end, 0, `</${name}>`])),
  ]);
  const { id: _id, before: _before, ...rest } = source;
  const second = withMarkup(rest, [
    ...open.map((typed) => /** @type {Markup} */ ([0, 0, typed])),
    ...late.map(([at, size, typed]) => /** @type {Markup} */ ([Math.max(at - start, 0), size, typed])),
  ]);
  if (source.start === undefined || source.end === undefined) return [first, second];
  const middle = roundMs(source.start + ((source.end - source.start) * end) / length);
  return [
    { ...first, end: middle },
    { ...second, start: middle },
  ];
}

/**
 * Has a line start at the word at `index`, with any opening marks before it. The two lines share a row of the text.
 * @param {Edit} edit
 * @param {number} index
 */
export function divideLine(edit, index) {
  const { result } = edit;
  const at = result.lineOf(index);
  const line = result.lines[at];
  const [before, word] = [result.words[index - 1], result.words[index]];
  if (!before || before.char_start < line.char_start) return;
  const between = result.text(before.char_end, word.char_start);
  const [, closing = "", space = ""] = /^((?:\s*[\p{Term}\p{Pe}\p{Pf}…])*\S*?)(\s+)/u.exec(between) ?? [];
  const end = before.char_end + lengthOf(closing);
  const start = end + lengthOf(space);
  /** @type {Line[]} */
  const parts = [
    { ...line, text: null, char_end: end },
    { ...line, text: null, char_start: start },
  ];
  if (line.source) {
    const inLine = (/** @type {number} */ offset) => offset - line.char_start;
    [parts[0].source, parts[1].source] = dividedSource(line.source, inLine(end), inLine(start), inLine(line.char_end));
  }
  edit.splice("lines", at, 1, parts);
}

/**
 * All that a line says of itself, such as its speaker and keys that we do not know, in a form that can be compared.
 * @param {Line} line
 */
function traitsOf(line) {
  const traits = Object.entries(line).filter(([key]) => !OF_PLACE.includes(key));
  return JSON.stringify(traits.sort(([a], [b]) => a.localeCompare(b)));
}

/**
 * Joins the line at `at` to the one before it, if they are alike and share a row of the text.
 * @param {Edit} edit
 * @param {number} at
 */
export function rejoinLine(edit, at) {
  const { result } = edit;
  const [first, second] = [result.lines[at - 1], result.lines[at]];
  if (!first || !second || result.text(first.char_end, second.char_start).includes("\n")) return;
  if (traitsOf(first) !== traitsOf(second)) return;
  const whole = { ...first, text: null, char_end: second.char_end };
  if (first.source && second.source) {
    const shift = second.char_start - first.char_start;
    const late = (second.source.markup ?? []).filter(([offset, , typed]) => offset || !/^<v[\s.]/.test(typed));
    const moved = late.map(([offset, size, typed]) => /** @type {Markup} */ ([offset + shift, size, typed]));
    whole.source = withMarkup({ ...first.source, end: second.source.end }, [...(first.source.markup ?? []), ...moved]);
  }
  edit.splice("lines", at - 1, 2, [whole]);
}

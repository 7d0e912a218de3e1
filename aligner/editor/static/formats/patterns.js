/** One of Python's regular expressions, as patterns.py translates it, with the methods that it has there. */
export class Pattern {
  /** @param {[string, string]} translated */
  constructor([source, flags]) {
    this.anywhere = new RegExp(source, flags);
    this.everywhere = new RegExp(source, `${flags}g`);
    this.atStart = new RegExp(`^(?:${source})`, flags);
    this.whole = new RegExp(`^(?:${source})$`, flags);
  }

  /** @param {string} text */
  search(text) {
    return this.anywhere.exec(text);
  }

  /** @param {string} text */
  match(text) {
    return this.atStart.test(text);
  }

  /** @param {string} text */
  fullmatch(text) {
    return this.whole.test(text);
  }

  /** @param {string} text */
  findAll(text) {
    const found = [];
    // `matchAll` would copy the expression for each text, which takes longer than the search.
    const { everywhere } = this;
    for (let one = everywhere.exec(text); one; one = everywhere.exec(text)) {
      found.push(one);
      if (!one[0]) everywhere.lastIndex += (text.codePointAt(one.index) ?? 0) > 0xffff ? 2 : 1;
    }
    return found;
  }
}

/**
 * The text of whichever group of this name took part in the match.
 * @param {RegExpExecArray} found
 * @param {string} name
 */
export function group(found, name) {
  const own = Object.entries(found.groups ?? {}).filter(([key]) => key.startsWith(`${name}$`));
  return own.find(([, text]) => text !== undefined)?.[1];
}

/**
 * @param {RegExpExecArray} found
 * @returns {[number, number]}
 */
export function spanOf(found) {
  return [found.index, found.index + found[0].length];
}

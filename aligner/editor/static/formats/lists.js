// What Python has in `bisect` and `itertools`.

/**
 * The first index at which `test` holds, in a list where it holds from some point on.
 * @template T
 * @param {readonly T[]} list
 * @param {(item: T) => boolean} test
 */
export function bisect(list, test) {
  let low = 0;
  for (let high = list.length; low < high; ) {
    const middle = (low + high) >> 1;
    if (test(list[middle])) high = middle;
    else low = middle + 1;
  }
  return low;
}

/**
 * @template T
 * @param {readonly T[]} list
 * @returns {[T, T][]}
 */
export function pairwise(list) {
  return list.slice(1).map((item, k) => [list[k], item]);
}

/**
 * Divides a list into the runs of neighbours that have one key.
 * @template T
 * @param {Iterable<T>} list
 * @param {(item: T) => unknown} keyOf
 */
export function runs(list, keyOf) {
  /** @type {T[][]} */
  const found = [];
  for (const item of list) {
    if (found.length && keyOf(last(found)[0]) === keyOf(item)) last(found).push(item);
    else found.push([item]);
  }
  return found;
}

/**
 * @template T, K
 * @param {Iterable<T>} list
 * @param {(item: T) => K} keyOf
 */
export function groups(list, keyOf) {
  /** @type {Map<K, T[]>} */
  const found = new Map();
  for (const item of list) {
    const key = keyOf(item);
    if (!found.get(key)?.push(item)) found.set(key, [item]);
  }
  return found;
}

/**
 * The last item of a list that is known to have one.
 * @template T
 * @param {readonly T[]} list
 */
export function last(list) {
  return list[list.length - 1];
}

/**
 * Orders lists of one length as Python orders tuples.
 * @param {readonly (number | string)[]} a
 * @param {readonly (number | string)[]} b
 */
export function compare(a, b) {
  const at = a.findIndex((item, k) => item !== b[k]);
  if (at < 0) return 0;
  return a[at] < b[at] ? -1 : 1;
}

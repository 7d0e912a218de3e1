// Answers calls of the page's `Formats` under Node: a line of JSON in, a line of JSON out.
// `spans` is added, and gives what one of its patterns finds.

import { createInterface } from "node:readline";
import { Formats } from "../../../aligner/editor/static/formats/formats.js";
import { spanOf } from "../../../aligner/editor/static/formats/patterns.js";

for await (const line of createInterface({ input: process.stdin })) {
  const [rules, calls] = JSON.parse(line);
  const formats = new Formats(rules);
  formats.spans = (name, text) => {
    const points = (at) => [...text.slice(0, at)].length;
    return formats.rules.patterns[name].findAll(text).map((found) => spanOf(found).map(points));
  };
  const answers = calls.map(([method, ...values]) => {
    try {
      return formats[method](...values);
    } catch (error) {
      return { error: error.stack };
    }
  });
  console.log(JSON.stringify(answers));
}

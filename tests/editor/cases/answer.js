// Answers calls of the page's `Formats` under Node: a line of JSON in, a line of JSON out.

import { createInterface } from "node:readline";
import { Formats } from "../../../aligner/editor/static/formats/formats.js";

for await (const line of createInterface({ input: process.stdin })) {
  const [rules, calls] = JSON.parse(line);
  const formats = new Formats(rules);
  const answers = calls.map(([method, ...values]) => {
    try {
      return formats[method](...values);
    } catch (error) {
      return { error: error.stack };
    }
  });
  console.log(JSON.stringify(answers));
}

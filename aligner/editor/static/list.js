import { listenToDrops } from "./list/dropping.js";
import { Results } from "./list/results.js";

const list = new Results(directionOf);
list.listen();
listenToDrops(() => list.load());

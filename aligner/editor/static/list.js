import { listenToDrops } from "./list/dropping.js";
import { showResults } from "./list/results.js";

showResults(directionOf);
listenToDrops();

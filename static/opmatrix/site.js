// What a page of a static site runs. `opmatrix site` joins it with its imports, since file:// loads no modules.
import { drawChart } from "./chart.js";
import { enhance } from "./reading.js";
import { findAsTheyType } from "./search.js";

enhance(document);
findAsTheyType();
drawChart();

// What a server's page runs: it applies filters as they change, and keeps progress current. Every page works without it.
import { drawChart } from "./chart.js";
import { followJobs } from "./following.js";
import { applyFiltersAsTheyChange, closeFiltersOnLeaving } from "./navigation.js";
import { enhance } from "./reading.js";
import { findAsTheyType } from "./search.js";
import { checkModelsAsTheyCome, sendInPlace } from "./sending.js";

document.querySelectorAll("form#upload, form#check").forEach(sendInPlace);
document.querySelectorAll("form#check").forEach(checkModelsAsTheyCome);
applyFiltersAsTheyChange();
closeFiltersOnLeaving();
enhance(document);
findAsTheyType();
drawChart();
followJobs();

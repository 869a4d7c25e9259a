// Every page works without this: it applies filters as they change, and keeps progress current.
import { drawChart } from "./chart.js";
import { applyFiltersAsTheyChange, closeFiltersOnLeaving, refreshContent } from "./navigation.js";
import { enhance, showAges } from "./reading.js";
import { findAsTheyType } from "./search.js";

const BUSY_MS = 700;
const IDLE_MS = 5000;

function showProgress(job) {
  for (const label of document.querySelectorAll(`[data-job="${job.id}"]`)) {
    label.querySelector("span").textContent = job.text;
    Object.assign(label.querySelector("progress") ?? {}, { max: job.total || 1, value: job.done });
  }
}

async function followJobs() {
  const { pulse } = document.getElementById("content").dataset;
  if (!pulse) return;
  showAges();
  let pause = IDLE_MS;
  try {
    if (!document.hidden) {
      const now = await (await fetch(pulse)).json();
      if (now.stamp !== document.getElementById("content").dataset.stamp) await refreshContent();
      now.jobs.forEach(showProgress);
      if (now.log) document.getElementById("log").textContent = now.log;
      if (now.jobs.length) pause = BUSY_MS;
    }
  } catch {
    // The server is away. It may be back by the next try.
  }
  setTimeout(followJobs, pause);
}

function keepFilesAcrossPreviews(form) {
  // A page that the browser loads anew has an empty file field.
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    const outcome = document.getElementById("outcome");
    outcome.textContent = "Reading…";
    try {
      const response = await fetch(location.href, { method: "POST", body: new FormData(form, event.submitter) });
      const page = new DOMParser().parseFromString(await response.text(), "text/html");
      outcome.replaceChildren(...page.getElementById("outcome").childNodes);
      enhance(outcome);
    } catch {
      outcome.textContent = "The server did not take it. Reload the page, and try again.";
    }
  });
}

function checkModelsAsTheyCome(form) {
  const field = form.elements.file;
  const check = () => {
    if (field.files[0]?.size > form.dataset.most) document.getElementById("outcome").textContent = form.dataset.tooLarge;
    else form.requestSubmit();
  };
  field.addEventListener("change", check);
  addEventListener("dragover", (event) => event.preventDefault());
  addEventListener("drop", (event) => {
    event.preventDefault();
    field.files = event.dataTransfer.files;
    check();
  });
}

document.querySelectorAll("form#check").forEach(checkModelsAsTheyCome);
document.querySelectorAll("form#upload, form#check").forEach(keepFilesAcrossPreviews);
applyFiltersAsTheyChange();
closeFiltersOnLeaving();
enhance(document);
findAsTheyType();
drawChart();
followJobs();

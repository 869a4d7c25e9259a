// Every page works without this: it applies filters as they change, and keeps progress current.
import { drawChart, dropChart } from "./chart.js";

const BUSY_MS = 700;
const IDLE_MS = 5000;

function applyFiltersAsTheyChange(form) {
  form.addEventListener("change", ({ target }) => {
    if (target.type === "search" || (target.name === "backend" && target.type === "checkbox")) return;
    if (target.name === "domain") {
      // These belong to the domain that is being left.
      for (const select of form.querySelectorAll("[name=category], [name=dtype], [name=opset]")) select.value = "";
    }
    form.requestSubmit();
  });
  form.addEventListener("formdata", ({ formData }) => {
    for (const [name, value] of [...formData]) if (value === "") formData.delete(name);
  });
}

function showAges() {
  // Not the server's job, or an unchanged page could never answer 304.
  const units = { day: 86400, hour: 3600, minute: 60, second: 1 };
  for (const time of document.querySelectorAll("time.ago")) {
    const seconds = Math.max((Date.now() - Date.parse(time.dateTime)) / 1000, 1);
    const [unit, length] = Object.entries(units).find(([, length]) => length <= seconds);
    time.textContent = new Intl.RelativeTimeFormat("en").format(-Math.floor(seconds / length), unit);
  }
}

async function reloadContent() {
  const response = await fetch(location.href);
  const page = new DOMParser().parseFromString(await response.text(), "text/html");
  const fresh = page.querySelector("#content[data-stamp]");
  if (!response.ok || !fresh) return;
  dropChart();
  document.getElementById("content").replaceWith(fresh);
  showAges();
  drawChart();
}

function showProgress(job) {
  for (const label of document.querySelectorAll(`[data-job="${job.id}"]`)) {
    label.querySelector("span").textContent = job.text;
    Object.assign(label.querySelector("progress") ?? {}, { max: job.total || 1, value: job.done });
  }
}

async function followJobs() {
  const { pulse, stamp } = document.getElementById("content").dataset;
  if (!pulse) return;
  showAges();
  let pause = IDLE_MS;
  try {
    if (!document.hidden) {
      const now = await (await fetch(pulse)).json();
      if (now.stamp !== stamp) await reloadContent();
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
document.querySelectorAll("form.filters").forEach(applyFiltersAsTheyChange);
drawChart();
followJobs();

"use strict";

const grid = document.getElementById("grid");
const form = document.getElementById("filters");
const [header, ...rows] = grid.querySelectorAll("tr");
const pageSize = Number(grid.dataset.page);
let limit = pageSize;

function hasOutcome(link, wanted) {
  const category = link.textContent.replace("?", "");
  if (wanted === "failure") return category !== "solved" && category !== "plausible";
  return wanted === "" || wanted === category || link.className === "c-" + wanted;
}

// filter counts every result that matches, but shows only the rows of the first few.
function filter() {
  const { agent, project, outcome, task, more } = form.elements;
  const [wantedAgent, wantedProject, wantedOutcome] = [agent.value, project.value, outcome.value];
  const wantedTask = task.value.trim().toLowerCase();
  const isAgent = cell => wantedAgent === "" || cell.cellIndex - 1 === Number(wantedAgent);
  const showColumns = row => [...row.cells].slice(1).forEach(cell => { cell.hidden = !isAgent(cell); });
  let shown = 0, matching = 0;
  for (const row of rows) {
    const fits = (wantedProject === "" || row.dataset.project === wantedProject) &&
      row.cells[0].textContent.toLowerCase().includes(wantedTask);
    const links = fits ? [...row.querySelectorAll("a")] : [];
    const matches = new Set(links.filter(link => isAgent(link.parentNode) && hasOutcome(link, wantedOutcome)));
    matching += matches.size;
    row.hidden = matches.size === 0 || shown >= limit;
    if (!row.hidden) {
      shown += matches.size;
      showColumns(row);
      links.forEach(link => { link.hidden = !matches.has(link); });
    }
  }
  showColumns(header);
  form.querySelector("output").value = `Showing ${shown} of ${matching} results`;
  more.hidden = shown === matching;
}

form.addEventListener("input", () => { limit = pageSize; filter(); });
form.addEventListener("submit", event => event.preventDefault());
form.elements.more.addEventListener("click", () => { limit += pageSize; filter(); });

// unpack adds the panel that the address names, if it is still compressed among its neighbours.
async function unpack() {
  const wanted = /^#[rp](\d+)$/.exec(location.hash);
  const holds = pack => Number(pack.dataset.from) <= Number(wanted[1]) && Number(wanted[1]) < Number(pack.dataset.to);
  const pack = wanted && [...document.querySelectorAll("script[data-from]")].find(holds);
  if (!pack) return;
  pack.remove();
  const bytes = Uint8Array.from(atob(pack.textContent), c => c.charCodeAt(0));
  const panels = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
  document.body.insertAdjacentHTML("beforeend", panels);
  location.replace(location.hash); // makes the new panel the target
}

// Until the whole page is read, a pack may be missing or cut short.
addEventListener("DOMContentLoaded", () => {
  addEventListener("hashchange", unpack);
  unpack();
});

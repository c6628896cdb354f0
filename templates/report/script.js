"use strict";
const RACKS_SHOWN = 6, UNIT_PIXELS = 11, ROWS_SHOWN = 200;
const byId = (id) => document.getElementById(id);

// Text only ever reaches the page through textContent.
function element(tag, className, ...children) {
  const made = document.createElement(tag);
  made.className = className;
  made.append(...children);
  return made;
}

function elevation(rack) {
  const frame = element("div", "frame");
  frame.style.height = `${rack.units * UNIT_PIXELS}px`;
  for (const [name, unit, height, kind, outlets] of rack.devices) {
    const device = element("div", kind, element("b", "", unit), name);
    device.style.bottom = `${(unit - 1) * UNIT_PIXELS}px`;
    device.style.height = `${height * UNIT_PIXELS}px`;
    device.title = `${name}, ${height}U from unit ${unit}\nOutlets: ${outlets}`;
    frame.append(device);
  }
  const feeds = {};
  for (const [outlet, kw] of rack.phases) (feeds[outlet[0]] ??= []).push(kw);
  const loads = Object.entries(feeds).map(([feed, kws]) => element("small", "", `Feed ${feed}: ${kws.join(" / ")} kW`));
  const totals = element("small", "", `${rack.kw} kW, ${rack.kg} kg`);
  return element("div", "rack", element("h3", "", rack.name), totals, frame, ...loads);
}

function setUpRacks() {
  const racksOf = JSON.parse(byId("rack-data").textContent), chooser = byId("cluster");
  let first = 0;

  function show(index) {
    const racks = racksOf[chooser.value] ?? [];
    first = Math.max(0, Math.min(index, racks.length - 1));
    const shown = racks.slice(first, first + RACKS_SHOWN);
    byId("elevations").replaceChildren(...shown.map(elevation));
    byId("rack-range").textContent = `${first + 1} to ${first + shown.length} of ${racks.length.toLocaleString("en")}`;
    byId("earlier").disabled = first === 0;
    byId("later").disabled = first + RACKS_SHOWN >= racks.length;
    document.querySelectorAll(".floor .open").forEach((tile) => tile.classList.remove("open"));
    const tiles = document.querySelectorAll("figure:not([hidden]) [data-rack]");
    shown.forEach((_, offset) => tiles[first + offset].classList.add("open"));
  }

  function choose() {
    for (const part of document.querySelectorAll("[data-cluster]")) part.hidden = part.dataset.cluster !== chooser.value;
    show((racksOf[chooser.value] ?? []).findIndex((rack) => rack.devices.some((device) => device[3] === "gpu")));
  }

  chooser.onchange = choose;
  byId("earlier").onclick = () => show(first - RACKS_SHOWN);
  byId("later").onclick = () => show(first + RACKS_SHOWN);
  byId("racks").onclick = ({ target }) => target.dataset.rack && show(Number(target.dataset.rack));
  byId("rack-search").oninput = ({ target }) => {
    const word = target.value.trim().toLowerCase();
    const has = (name) => `${chooser.value}-${name}`.toLowerCase().includes(word);
    const index = racksOf[chooser.value].findIndex((r) => has(r.name) || r.devices.some((d) => has(d[0])));
    if (index >= 0) show(index);
    else byId("rack-range").textContent = `Not in ${chooser.value}`;
  };
  choose();
}

async function unpack(packed) {
  const text = atob(packed), bytes = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) bytes[i] = text.charCodeAt(i);
  const lines = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).text();
  return lines ? lines.split("\n") : [];
}

function setUpTable(section) {
  const input = section.querySelector("input");
  let rows;

  async function search() {
    const all = await (rows ??= unpack(section.querySelector("script").textContent));
    const escaped = (word) => word.replace(/[^\w-]/g, "\\$&");
    const words = input.value.split(/\s+/).filter(Boolean).map((word) => new RegExp(escaped(word), "i"));
    const found = all.filter((row) => words.every((word) => word.test(row)));
    const cells = (row) => row.split("\t").map((cell) => element("td", "", cell));
    section.querySelector("tbody").replaceChildren(...found.slice(0, ROWS_SHOWN).map((row) => element("tr", "", ...cells(row))));
    const [matching, total] = [found, all].map((list) => list.length.toLocaleString("en"));
    section.querySelector("output").textContent =
      `${matching} of ${total}${found.length > ROWS_SHOWN ? `; the first ${ROWS_SHOWN} are shown` : ""}`;
  }

  input.oninput = search;
  new IntersectionObserver((seen) => seen.some((one) => one.isIntersecting) && !rows && search()).observe(section);
}

setUpRacks();
document.querySelectorAll(".searchable").forEach(setUpTable);

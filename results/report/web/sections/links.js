// The link matrix: senders down, receivers across.

const MOST_MATRIX_CELLS = 256;
const MOST_LISTED_LINKS = 5000;
const ZOOMED_MATRIX_CELLS = 48;

/**
 * {ends, indices, positionOf(index, isFar)}: the nodes of a metric's links, or one host's devices,
 * and those links.
 */
function linkGraph(metric, host) {
  const { places, crossesNodes, fleet } = metric;
  const indices = indicesWhere(places, (index) => crossesNodes || places[index].host === host);
  const numberOf = (place, isFar) =>
    (crossesNodes
      ? isFar
        ? place.peerHost
        : place.host
      : isFar
        ? place.peerDevice
        : place.device) + 1;
  const positions = [];
  for (const index of indices)
    positions[numberOf(places[index], false)] = positions[numberOf(places[index], true)] = 0;
  const numbers = Object.keys(positions).map((key, position) => {
    positions[key] = position;
    return key - 1;
  });
  const ends = numbers.map((number) => ({
    name: crossesNodes
      ? fleet.hosts[number]
      : metric.nameOf({ host, device: number, peerHost: -1 }),
  }));
  for (const mark of metric.marks) {
    const end =
      mark.peerHost < 0 &&
      (crossesNodes || mark.host === host) &&
      ends[positions[numberOf(mark, false)]];
    if (end) end.severity = graver(end.severity, mark.severity);
  }
  return { ends, indices, positionOf: (index, isFar) => positions[numberOf(places[index], isFar)] };
}

/**
 * The square of `span` ends from `top` and `left`. Where they are too many, a cell is the worst
 * link of a block.
 */
function linkMatrix(metric, { ends, indices, positionOf }, { top, left, span }, onZoom) {
  const block = Math.ceil(span / MOST_MATRIX_CELLS);
  const size = Math.ceil(span / block);
  const shortfall = (index) => metric.shortfall(metric.values[index]);
  const worst = new Int32Array(size * size).fill(-1);
  const marks = new Map();
  for (const index of indices) {
    const row = Math.floor((positionOf(index, false) - top) / block);
    const column = Math.floor((positionOf(index, true) - left) / block);
    if (row < 0 || row >= size || column < 0 || column >= size) continue;
    const cell = row * size + column;
    if (worst[cell] < 0 || shortfall(index) > shortfall(worst[cell])) worst[cell] = index;
    const mark = metric.markAt(index);
    if (mark?.peerHost >= 0)
      marks.set(cell, { row, column, severity: graver(marks.get(cell)?.severity, mark.severity) });
  }
  const labels = (first) =>
    Array.from(
      { length: size },
      (_, i) =>
        highestFirst(ends.slice(first + i * block, first + (i + 1) * block), (end) =>
          gravity(end.severity),
        )[0],
    );
  const around = (first, cell) =>
    Math.max(
      0,
      Math.min(ends.length - ZOOMED_MATRIX_CELLS, first + cell * block - ZOOMED_MATRIX_CELLS / 2),
    );
  const canZoom = span > 2 * ZOOMED_MATRIX_CELLS;
  const matrix = heatmap({
    label: `${metric.title} of each link`,
    rows: labels(top),
    columns: labels(left),
    mostWidth: 700,
    mostCellSize: 44,
    marks: [...marks.values()],
    shortfallAt: (row, column) =>
      worst[row * size + column] < 0 ? NaN : shortfall(worst[row * size + column]),
    describe: (row, column) => {
      const index = worst[row * size + column];
      const rail = metric.cells.rails?.[index] >= 0 ? `, rail ${metric.cells.rails[index]}` : "";
      return `${metric.nameOf(metric.places[index])}${rail}\n${metric.describe(metric.values[index])}`;
    },
    onPick:
      canZoom &&
      ((row, column) =>
        onZoom({ top: around(top, row), left: around(left, column), span: ZOOMED_MATRIX_CELLS })),
  });
  return [
    matrix,
    block > 1 && note(`Each cell is the worst link among ${block} by ${block} nodes.`),
    canZoom && element("p", { class: "note screen-only" }, "Click to zoom in."),
  ];
}

function worstLinks(metric, indices) {
  if (indices.length <= MOST_LISTED_LINKS) return indices;
  const share = MOST_LISTED_LINKS / indices.length;
  const [edge] = quantiles(metric.values, [metric.better === "higher" ? share : 1 - share]);
  const least = metric.shortfall(edge);
  const shortfall = (index) => metric.shortfall(metric.values[index]);
  const worse = indices.filter((index) => shortfall(index) > least);
  return worse
    .concat(indices.filter((index) => shortfall(index) === least))
    .slice(0, MOST_LISTED_LINKS);
}

function linkView(metric, host) {
  const graph = linkGraph(metric, host);
  const whole = { top: 0, left: 0, span: graph.ends.length };
  const holder = element("div");
  const draw = (square) =>
    holder.replaceChildren(
      element(
        "div",
        {},
        square !== whole &&
          element(
            "div",
            { class: "controls" },
            button("Zoom out", () => draw(whole)),
          ),
        linkMatrix(metric, graph, square, draw),
      ),
    );
  draw(whole);
  const listed = worstLinks(metric, graph.indices);
  return element(
    "div",
    { class: "beside" },
    holder,
    element(
      "div",
      {},
      valuesTable(metric, listed, 18),
      listed.length < graph.indices.length &&
        note(`These are the worst of ${counted(graph.indices.length, "link")}.`),
    ),
  );
}

/** Links inside nodes are drawn for one node at a time, the worst first. */
function linksOfMetric(metric) {
  const heading = note(
    element("b", {}, metric.title),
    ` · ${metric.caption()} · median ${formatQuantity(metric.median, metric.unit)}`,
  );
  if (metric.crossesNodes) return element("div", {}, heading, linkView(metric));
  const worst = new Map();
  metric.places.forEach(({ host }, index) =>
    worst.set(host, Math.max(worst.get(host) ?? -Infinity, metric.shortfall(metric.values[index]))),
  );
  const hosts = highestFirst([...worst.keys()], (host) => worst.get(host));
  const holder = element("div", {}, linkView(metric, hosts[0]));
  const choice = chooser(
    "Node",
    hosts,
    (host) => metric.fleet.hosts[host],
    (host) => holder.replaceChildren(linkView(metric, host)),
  );
  return element(
    "div",
    {},
    heading,
    hosts.length > 1 && element("div", { class: "controls" }, choice),
    holder,
  );
}

function drawLinks({ fleet }) {
  const score = (metric) =>
    gravity(metric.severity) + (metric.crossesNodes ? 0.5 : 0) + metric.cells.count * 1e-9;
  const metrics = highestFirst(
    fleet.headlines.filter((metric) => metric.isOfLinks),
    score,
  );
  if (metrics.length === 0) return null;
  const names = shortNames(metrics);
  const holder = element("div", {}, linksOfMetric(metrics[0]));
  const choice = chooser(
    "Metric",
    metrics,
    (metric) => names.get(metric),
    (metric) => holder.replaceChildren(linksOfMetric(metric)),
  );
  return [metrics.length > 1 && element("div", { class: "controls" }, choice), holder];
}

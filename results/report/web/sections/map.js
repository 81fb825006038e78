// Nodes across, speeds down. Of a single node, its devices go across.

const MAP_PAGE = { columns: 72, metrics: 40 };

/**
 * {metric, values, severities}, by the `field` of a place. A node has its worst device's value. Of
 * links to other nodes it has the median, so that a bad node does not colour its partners.
 */
function mapRow(metric, field) {
  const { places, values, fleet } = metric;
  const cells = [];
  if (metric.crossesNodes) {
    const links = fleet.hosts.map(() => []);
    for (let i = 0; i < values.length; i++) {
      links[places[i].host].push(values[i]);
      links[places[i].peerHost].push(values[i]);
    }
    for (const [host, all] of links.entries()) {
      if (all.length > 0) cells[host] = medianOf(all);
    }
  } else {
    const sign = metric.better === "higher" ? -1 : 1;
    for (let i = 0; i < values.length; i++) {
      const known = cells[places[i][field]];
      if (known === undefined || Number.isNaN(values[i]) || sign * values[i] > sign * known)
        cells[places[i][field]] = values[i];
    }
  }
  const severities = new Map();
  for (const mark of metric.marks) {
    const [number, isItsOwn] = [mark[field], mark.peerHost < 0 || mark.peerHost === mark.host];
    if (isItsOwn && cells[number] !== undefined)
      severities.set(number, graver(severities.get(number), mark.severity));
  }
  return { metric, values: cells, severities };
}

function deviceColumns(rows) {
  const numbers = new Set(rows.flatMap(({ values }) => Object.keys(values).map(Number)));
  return [...numbers]
    .sort((a, b) => a - b)
    .map((number) => ({
      name: rows[0].metric.nameOf({ host: 0, device: number, peerHost: -1 }),
      host: 0,
      number,
      severity: rows.reduce(
        (severity, row) => graver(severity, row.severities.get(number)),
        undefined,
      ),
    }));
}

function mapHeat(rows, columns, names) {
  const valueAt = (row, column) => rows[row].values[columns[column].number];
  return heatmap({
    label: "Each speed in each place",
    rows: rows.map(({ metric }) => ({ name: names.get(metric) })),
    columns,
    mostWidth: 1180,
    mostCellSize: 36,
    rowHeight: 16,
    marks: rows.flatMap(({ severities }, row) =>
      columns
        .map(({ number }, column) => ({ row, column, severity: severities.get(number) }))
        .filter((mark) => mark.severity),
    ),
    shortfallAt: (row, column) =>
      valueAt(row, column) === undefined ? NaN : rows[row].metric.shortfall(valueAt(row, column)),
    describe: (row, column) =>
      `${columns[column].name}: ${rows[row].metric.describe(valueAt(row, column))}\n${rows[row].metric.caption()}`,
    onPick: (row, column) => showMetric(rows[row].metric, columns[column].host),
  });
}

function drawMap({ fleet, failedOrWarned }) {
  const [field, noun] = fleet.hosts.length === 1 ? ["device", "device"] : ["host", "node"];
  const metrics = fleet.headlines.filter(
    (metric) => metric.firstPlace[field] >= 0 && metric.cells.count > 1,
  );
  if (metrics.length === 0) return null;
  const names = shortNames(metrics);
  const allRows = (
    metrics.length > MAP_PAGE.metrics ? highestFirst(metrics, (one) => one.interest) : metrics
  ).map((metric) => mapRow(metric, field));
  const byName =
    field === "device"
      ? deviceColumns(allRows)
      : fleet.hosts.map((name, host) => ({
          name,
          host,
          number: host,
          severity: failedOrWarned.get(host),
        }));
  const worstOf = ({ number }) =>
    allRows.reduce(
      (worst, { metric, values }) =>
        values[number] === undefined ? worst : Math.max(worst, metric.shortfall(values[number])),
      0,
    );
  const worstFirst = highestFirst(
    byName,
    (column) => gravity(column.severity) + Math.min(0.99, worstOf(column)),
  );
  const orders = [
    ["By name", byName],
    ["Worst first", worstFirst],
  ];
  if (byName.length > MAP_PAGE.columns) orders.reverse();

  const view = { columns: orders[0][1], first: 0, rows: allRows, rowCount: MAP_PAGE.metrics };
  const holder = element("div");
  const status = element("span", { class: "note" });
  const previous = button("Previous", () => draw({ first: view.first - MAP_PAGE.columns }));
  const next = button("Next", () => draw({ first: view.first + MAP_PAGE.columns }));
  const more = button("More metrics", () => draw({ rowCount: view.rowCount + MAP_PAGE.metrics }));

  function draw(changes) {
    Object.assign(view, changes);
    const columns = view.columns.slice(view.first, view.first + MAP_PAGE.columns);
    const rows = view.rows.slice(0, view.rowCount);
    holder.replaceChildren(mapHeat(rows, columns, names));
    status.textContent = [
      partOf(view.first, columns.length, byName.length, noun),
      partOf(0, rows.length, view.rows.length, "metric"),
    ].join(", ");
    previous.disabled = view.first === 0;
    next.disabled = view.first + MAP_PAGE.columns >= byName.length;
    more.disabled = rows.length === view.rows.length;
  }

  draw({});
  return [
    element(
      "div",
      { class: "controls" },
      filterBox((matches) =>
        draw({
          rows: allRows.filter(({ metric }) => matches(`${metric.title} ${metric.caption()}`)),
        }),
      ),
      chooser(
        "Order",
        orders,
        ([name]) => name,
        ([, columns]) => draw({ columns, first: 0 }),
      ),
      status,
      byName.length > MAP_PAGE.columns && [previous, next],
      allRows.length > MAP_PAGE.metrics && more,
    ),
    holder,
  ];
}

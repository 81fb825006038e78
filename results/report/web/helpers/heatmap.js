// A grid coloured by how much worse than the median each cell is. All the cells of one colour are
// one path, so that 65,000 of them draw quickly and print sharply.

const HEAT_EDGES = [-0.05, -0.02, 0.02, 0.05, 0.15, 0.3];
const HEAT_NAMES = [
  "5% better",
  "2% better",
  "at the median",
  "2% worse",
  "5%",
  "15%",
  "30% or more",
];
const DARK_FROM = 0.15;

function heatOf(shortfall) {
  return shortfall === Infinity ? "failed" : HEAT_EDGES.filter((edge) => shortfall >= edge).length;
}

function signShape(severity, x, y, isOnDark = false) {
  const isFailure = severity === "fail";
  return shape("path", {
    class: `sign ${isFailure ? "" : "filled"} ${isOnDark ? "on-dark" : ""}`,
    d: `M${x} ${y}${isFailure ? "m-2.7 -2.7l5.4 5.4m0 -5.4l-5.4 5.4" : "m0 -3.5l3.5 6.5h-7z"}`,
  });
}

function heatLegend() {
  const swatch = (heat) => shape("rect", { class: `heat-${heat}`, width: 22, height: 10, rx: 2 });
  return legend([
    ...HEAT_NAMES.map((name, heat) => [swatch(heat), name]),
    [swatch("failed"), "no result"],
    [signShape("fail", 16, 5), "failure"],
    [signShape("warn", 16, 5), "warning"],
  ]);
}

function heatCells({ rows, columns, shortfallAt }) {
  const paths = new Map();
  for (let row = 0; row < rows.length; row++) {
    let [start, heat] = [0, null];
    for (let column = 0; column <= columns.length; column++) {
      const shortfall = column < columns.length ? shortfallAt(row, column) : NaN;
      const next = Number.isNaN(shortfall) ? null : heatOf(shortfall);
      if (next === heat) continue;
      if (heat !== null)
        paths.set(heat, `${paths.get(heat) ?? ""}M${start} ${row}H${column}v1H${start}z`);
      [start, heat] = [column, next];
    }
  }
  return [...paths].map(([heat, d]) => shape("path", { class: `heat-${heat}`, d }));
}

/** The indices of the labels that have room, those with a severity before any other. */
function labelsThatFit(labels, cellSize) {
  const stride = Math.ceil(11 / cellSize);
  const taken = new Array(labels.length).fill(false);
  return highestFirst([...labels.keys()], (index) => (labels[index].severity ? 1 : 0)).filter(
    (index) => {
      if (taken[index]) return false;
      taken.fill(true, Math.max(0, index - stride + 1), index + stride);
      return true;
    },
  );
}

/**
 * Rows and columns are {name, severity}, and marks {row, column, severity}. `shortfallAt` gives NaN
 * for an empty cell and Infinity for a failed one; it, `describe` and `onPick` take a row and a
 * column. Cells are square unless `rowHeight` is given.
 */
function heatmap(map) {
  const { rows, columns, marks, mostWidth, mostCellSize } = map;
  const textOf = ({ name, severity }, length) =>
    (severity ? `${SIGNS[severity]} ` : "") + shortened(name, length);
  const rowTexts = rows.map((row) => textOf(row, 56));
  const columnTexts = columns.map((column) => textOf(column, 24));
  const room = (texts) =>
    12 + LETTER_WIDTH * texts.reduce((most, text) => Math.max(most, text.length), 0);
  const [left, top] = [room(rowTexts), room(columnTexts)];
  const width = Math.min(mostCellSize, (mostWidth - left) / columns.length);
  const height = map.rowHeight ?? width;
  const [right, bottom] = [left + width * columns.length, top + height * rows.length];
  const [x, y] = [(column) => left + width * (column + 0.5), (row) => top + height * (row + 0.5)];

  const leastCellWithSeams = 7;
  const leastCellWithSigns = 11;
  const seams =
    width < leastCellWithSeams
      ? []
      : [
          ...rows.map((_, row) => `M${left} ${top + height * row}H${right}`),
          ...columns.map((_, column) => `M${left + width * column} ${top}V${bottom}`),
        ];
  const svg = picture(
    right,
    bottom,
    map.label,
    shape(
      "g",
      {
        transform: `translate(${left} ${top}) scale(${width} ${height})`,
        "shape-rendering": "crispEdges",
      },
      heatCells(map),
    ),
    shape("path", { class: "seams", d: seams.join("") }),
    marks.map(({ row, column, severity }) =>
      width < leastCellWithSigns
        ? [
            shape("circle", { class: "spot", cx: x(column), cy: y(row), r: 7 }),
            signShape(severity, x(column), y(row), true),
          ]
        : signShape(severity, x(column), y(row), map.shortfallAt(row, column) >= DARK_FROM),
    ),
    labelsThatFit(rows, height).map((row) =>
      shape(
        "text",
        { class: rows[row].severity ?? "name", x: left - 6, y: y(row) + 4, "text-anchor": "end" },
        rowTexts[row],
      ),
    ),
    labelsThatFit(columns, width).map((column) =>
      shape(
        "text",
        {
          class: columns[column].severity,
          transform: `translate(${x(column) + 4} ${top - 5}) rotate(-90)`,
        },
        columnTexts[column],
      ),
    ),
  );

  const atPoint = (point, act) => {
    const [row, column] = [
      Math.floor((point.y - top) / height),
      Math.floor((point.x - left) / width),
    ];
    return rows[row] && columns[column] && !Number.isNaN(map.shortfallAt(row, column))
      ? act(row, column)
      : null;
  };
  addTooltip(svg, (point) => atPoint(point, map.describe));
  if (map.onPick) {
    svg.classList.add("picks");
    svg.addEventListener("click", (event) => atPoint(pointIn(svg, event), map.onPick));
  }
  return element("div", { class: "heatmap" }, svg, heatLegend());
}

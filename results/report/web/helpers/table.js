// A table that sorts and filters, and holds only one page of its rows as elements.

const naturalOrder = new Intl.Collator("en", { numeric: true }).compare;

/**
 * A column is {title, value(row)}, and perhaps `isNumber`, `text(row)`, `content(row)` for what is
 * more than text, and `style(row)` for its cell's class.
 */
function dataTable({ columns, rows, pageSize = 15, onPick }) {
  const textOf = (column, row) =>
    column.text?.(row) ?? (column.isNumber ? formatNumber(column.value(row)) : column.value(row));
  const classOf = (column, row) => `${column.isNumber ? "n" : ""} ${column.style?.(row) ?? ""}`;
  let [sorted, shown, first, matches] = [rows, rows, 0, null];

  const body = element("tbody");
  const status = element("span", { class: "note" });
  const previous = button("Previous", () => draw(first - pageSize));
  const next = button("Next", () => draw(first + pageSize));
  const heads = columns.map((column, index) =>
    element(
      "th",
      { class: column.isNumber && "n" },
      button(column.title, () => sortBy(index)),
    ),
  );

  function rowElement(row) {
    const cells = columns.map((column) =>
      element("td", { class: classOf(column, row) }, column.content?.(row) ?? textOf(column, row)),
    );
    if (!onPick) return element("tr", {}, cells);
    const onkeyup = (event) => event.key === "Enter" && onPick(row);
    return element(
      "tr",
      { class: "picks", tabindex: 0, onclick: () => onPick(row), onkeyup },
      cells,
    );
  }

  function draw(from) {
    first = from;
    const page = shown.slice(first, first + pageSize);
    body.replaceChildren(...page.map(rowElement));
    status.textContent = partOf(first, page.length, shown.length, "row");
    previous.disabled = first === 0;
    next.disabled = first + pageSize >= shown.length;
  }

  function refilter() {
    const wholeText = (row) => columns.map((column) => textOf(column, row)).join(" ");
    shown = matches ? sorted.filter((row) => matches(wholeText(row))) : sorted;
    draw(0);
  }

  function sortBy(index) {
    const column = columns[index];
    const sign = heads[index].getAttribute("aria-sort") === "ascending" ? -1 : 1;
    for (const head of heads) head.removeAttribute("aria-sort");
    heads[index].setAttribute("aria-sort", sign > 0 ? "ascending" : "descending");
    const isBlank = (value) => !Number.isFinite(value);
    const compare = column.isNumber
      ? (a, b) => isBlank(a) - isBlank(b) || sign * (a - b) || 0
      : (a, b) => sign * naturalOrder(a, b);
    const keyed = rows.map((row) => [column.value(row), row]);
    sorted = keyed.sort((a, b) => compare(a[0], b[0])).map(([, row]) => row);
    refilter();
  }

  draw(0);
  const filter = filterBox((test) => {
    matches = test;
    refilter();
  });
  return element(
    "div",
    { class: "table" },
    rows.length > 1 &&
      element(
        "div",
        { class: "controls" },
        filter,
        status,
        rows.length > pageSize && [previous, next],
      ),
    element(
      "div",
      { class: "scroll" },
      element("table", {}, element("thead", {}, element("tr", {}, heads)), body),
    ),
  );
}

/** Puts a table that sorts and filters in the place of a plain one, which is still what prints. */
function enliven(table) {
  const columns = [...table.tHead.rows[0].cells].map((head, index) => {
    const isNumber = head.classList.contains("n");
    const text = (row) => row.cells[index].textContent.trim();
    const value = isNumber ? (row) => parseFloat(text(row)) : text;
    return {
      title: head.textContent,
      isNumber,
      text,
      value,
      style: (row) => row.cells[index].className,
    };
  });
  const lively = dataTable({ columns, rows: [...table.tBodies[0].rows] });
  lively.classList.add("screen-only");
  table.className = "print-only";
  table.after(lively);
}

// A grid of small charts with a filter. Each is drawn when it is first shown.

/** A card is {title, caption, draw()}, and perhaps `onPick()`. */
function gallery(cards, pageSize = 6) {
  let [shown, count] = [cards, pageSize];
  const figures = new Map();
  const grid = element("div", { class: "cards" });
  const status = element("span", { class: "note" });
  const more = button("Show more", () => draw(shown, count + 2 * pageSize));

  function figureOf(card) {
    if (!figures.has(card)) {
      const caption = element(
        "figcaption",
        {},
        element("b", {}, card.title),
        element("span", { class: "note" }, card.caption),
      );
      const picking = card.onPick ? { class: "picks", onclick: card.onPick } : {};
      figures.set(card, element("figure", picking, caption, card.draw()));
    }
    return figures.get(card);
  }

  function draw(matching, wanted) {
    [shown, count] = [matching, wanted];
    grid.replaceChildren(...shown.slice(0, count).map(figureOf));
    status.textContent = `${Math.min(count, shown.length)} of ${counted(shown.length, "chart")}`;
    more.disabled = count >= shown.length;
  }

  draw(cards, pageSize);
  const filter = filterBox((matches) =>
    draw(
      cards.filter((card) => matches(`${card.title} ${card.caption}`)),
      pageSize,
    ),
  );
  return element(
    "div",
    {},
    cards.length > pageSize && element("div", { class: "controls" }, filter, status, more),
    grid,
  );
}

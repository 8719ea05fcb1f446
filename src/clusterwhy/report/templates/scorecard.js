
// Its arithmetic is that of Line in models/points.py.
function workScoreForm(form) {
  const { base, double, half, items, fewest } = JSON.parse(form.dataset.sums);
  const fields = all("input, select", form);
  const rows = all("tbody tr", form);
  const waiting = `Fill in at least ${Math.max(fewest, 1)} to see the cluster.`;

  function readNumber(text, isClock) {
    if (!isClock) return /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text) ? Number(text) : NaN;
    const parts = /^(?:(\d+) days? ?)?(?:(-?)(\d+):([0-5]\d)(?::([0-5]\d(?:\.\d+)?))?)?$/.exec(text);
    if (!parts) return NaN;
    const [, days = 0, minus, hours = 0, minutes = 0, seconds = 0] = parts;
    return 86400 * days + (minus ? -1 : 1) * (3600 * hours + 60 * minutes + Number(seconds));
  }

  // Null for text that is no number.
  function pointsOf({ points, knots, codes, clock }, field) {
    if (!knots) return points.at(field.selectedIndex - 1);
    const text = field.value.trim();
    const value = readNumber(text, clock);
    if (text === "" || codes.includes(value)) return points.at(-1);
    if (Number.isNaN(value)) return null;
    return base.map((_, outcome) => {
      let total = points[0][outcome] + half;
      knots.slice(1).forEach((high, at) => {
        const share = (Math.min(Math.max(value, knots[at]), high) - knots[at]) / (high - knots[at]);
        total += (points[at + 1][outcome] - points[at][outcome]) * share;
      });
      return Math.floor(total);
    });
  }

  function show(heading, totals) {
    const best = Math.max(...totals);
    const odds = totals.map((total) => 2 ** ((total - best) / double));
    const allOdds = odds.reduce((sum, part) => sum + part, 0);
    const winner = totals.indexOf(best);
    rows.forEach((row, at) => {
      const percent = Math.round((100 * odds[at]) / allOdds);
      row.cells[1].textContent = totals[at] ?? "";
      row.cells[2].textContent = totals.length ? { 0: "<1%", 100: ">99%" }[percent] ?? `${percent}%` : "";
      row.classList.toggle("won", at === winner);
    });
    one("#scored").textContent = totals.length ? `${heading} ${rows[winner].dataset.title}` : heading;
  }

  function score() {
    const earned = items.map((item, at) => pointsOf(item, fields[at]));
    fields.forEach((field, at) => field.setAttribute("aria-invalid", earned[at] === null));
    const asked = fields.filter((_, at) => !items[at].optional);
    const nBlank = asked.filter((field) => field.value.trim() === "").length;
    one("#blanks").textContent = nBlank ? `Blank: ${nBlank} of ${asked.length} answers.` : "";
    const wrong = fields[earned.indexOf(null)];
    if (wrong) return show(`Type ${wrong.previousElementSibling.textContent} as in ${wrong.placeholder}, with no commas.`, []);
    if (asked.length - nBlank < fewest) return show(waiting, []);
    show("Cluster:", base.map((start, outcome) => earned.reduce((total, points) => total + points[outcome], start)));
  }

  form.addEventListener("input", score);
  show(waiting, []);
}

all("#scorer").forEach(workScoreForm);

#include "bench/record/quality.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace kmbench::bench {
namespace {

constexpr std::array margins{0.01, 0.001};

struct Rung {
  double seconds;
  double inertia;
  std::optional<HeldOutLoss> held_out;
  std::optional<Balance> balance;
};

/// One implementation's rows on one problem.
struct Ladder {
  std::string name;
  std::vector<Rung> rungs;

  [[nodiscard]] Rung best() const { return std::ranges::min(rungs, {}, &Rung::inertia); }
  /// Infinite if no rung does.
  [[nodiscard]] double seconds_to_reach(double inertia) const {
    double least = HUGE_VAL;
    for (const Rung& rung : rungs) least = rung.inertia <= inertia ? std::min(least, rung.seconds) : least;
    return least;
  }
};

struct Contest {
  Fields problem;
  std::vector<Ladder> ladders;
};

template <class Item, class Key>
Item& found_or_added(std::vector<Item>& items, Key Item::* member, const Key& key) {
  const auto found = std::ranges::find(items, key, member);
  return found != items.end() ? *found : items.emplace_back(Item{key});
}

std::vector<Contest> contests_in(const Results& results) {
  std::vector<Contest> contests;
  for (const Row& row : results.rows) {
    if (!row.has("total") || !row.judgement || !row.judgement->inertia) continue;
    const Fields problem = fields_not_named(row.job, results.ladder);
    Contest& contest = found_or_added(contests, &Contest::problem, problem);
    found_or_added(contest.ladders, &Ladder::name, row.marked_label())
        .rungs.push_back(
            {row.time("total").value, *row.judgement->inertia, row.judgement->held_out, row.judgement->balance});
  }
  return contests;
}

TableCell seconds_cell(double seconds) {
  return std::isinf(seconds) ? TableCell{.text = "not reached"} : TableCell{seconds, seconds_text(seconds)};
}

TableCell cell_over_best(double value, double best) {
  const double ratio = value == best ? 1 : value / best;
  return std::isinf(ratio) ? TableCell() : TableCell{ratio, fmt::format("{:.4f}", ratio)};
}

/// Like the balance, it is that of each implementation's effort with the least inertia.
void add_held_out(PaperTable& table, const Contest& contest) {
  std::optional<HeldOutLoss> best;
  for (const Ladder& ladder : contest.ladders) {
    for (const Rung& rung : ladder.rungs) {
      if (rung.held_out && (!best || rung.held_out->loss < best->loss)) best = rung.held_out;
    }
  }
  if (!best) return;
  table.columns.emplace_back("its held-out loss, over the best");
  table.note += fmt::format(" The best loss on the {} held-out rows is {:.7g} a row.", best->rows, best->loss);
  for (std::size_t at = 0; at < contest.ladders.size(); ++at) {
    const std::optional<HeldOutLoss> own = contest.ladders[at].best().held_out;
    table.rows[at].push_back(own ? cell_over_best(own->loss, best->loss) : TableCell());
  }
}

void add_balance(PaperTable& table, const Contest& contest) {
  table.columns.insert(table.columns.end(), {"its imbalance", "its largest cluster, over the mean"});
  for (std::size_t at = 0; at < contest.ladders.size(); ++at) {
    const std::optional<Balance> own = contest.ladders[at].best().balance;
    table.rows[at].push_back(own ? TableCell{own->imbalance, fmt::format("{:.3f}", own->imbalance)} : TableCell());
    table.rows[at].push_back(own ? TableCell{own->largest_over_mean, figure_text(own->largest_over_mean)}
                                 : TableCell());
  }
}

PaperTable table_for(Contest contest) {
  double best = HUGE_VAL;
  for (const Ladder& ladder : contest.ladders) best = std::min(best, ladder.best().inertia);
  std::ranges::stable_sort(contest.ladders, {}, [&](const Ladder& ladder) {
    return std::pair(ladder.seconds_to_reach((1 + margins[0]) * best), ladder.best().inertia);
  });
  PaperTable table{
      .title = "Time to come near the best inertia found: " + fields_text(contest.problem),
      .note = fmt::format("The best is {:.7g}. A time is that of the quickest effort that got there, from "
                          "host memory to labels.",
                          best),
      .columns = {"implementation", "within 1%", "within 0.1%", "least inertia, over the best", "its time"},
      .measured = true,
      .keys = 1};
  for (const Ladder& ladder : contest.ladders) {
    std::vector<TableCell>& cells = table.rows.emplace_back(1, TableCell{ladder.name, ladder.name});
    for (const double margin : margins) cells.push_back(seconds_cell(ladder.seconds_to_reach((1 + margin) * best)));
    const double least = ladder.best().inertia;
    cells.push_back(cell_over_best(least, best));
    cells.push_back(seconds_cell(ladder.seconds_to_reach(least)));
  }
  add_held_out(table, contest);
  add_balance(table, contest);
  return table;
}

}  // namespace

std::vector<PaperTable> quality_tables(const Results& results) {
  std::vector<PaperTable> tables;
  if (!results.ladder.empty()) std::ranges::transform(contests_in(results), std::back_inserter(tables), table_for);
  return tables;
}

}  // namespace kmbench::bench

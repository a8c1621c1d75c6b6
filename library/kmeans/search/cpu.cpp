// The search on the CPU. Threads share out a step's rows to assign them, and then its centres to move them.
#include <numeric>
#include <utility>

#include "library/core/simd.hpp"
#include "library/core/slices.hpp"
#include "library/distance/int8_scorer.hpp"
#include "library/kmeans/search/kernels.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "library/kmeans/search/cpu.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "library/kmeans/search/cpu_rows-inl.hpp"

#ifndef KMBENCH_SEARCH_TABLES
#define KMBENCH_SEARCH_TABLES
namespace kmbench::engine::cpu {

struct SearchTables {
  const search::State& state;
  Int8Centres groups;
  Scratch<std::int8_t> centres;  ///< the same values, a row after another
  Scratch<std::int8_t> axes;

  search::Batch batch{};
  std::vector<std::uint32_t> starts{};  ///< of each part's members; empty if they are in the state's sums
  std::vector<search::Member> members{};
};

/// One thread's.
struct SearchRoom {
  std::vector<float> centre;
  std::vector<float> axis;
  std::vector<double> sums;
  std::vector<std::int16_t> row;
};

struct PlacedRow {
  std::uint32_t centre = 0;
  std::int32_t multiplier = 0;
  search::Visit visit{};
};

}  // namespace kmbench::engine::cpu
#endif

HWY_BEFORE_NAMESPACE();
namespace kmbench::engine::cpu::HWY_NAMESPACE {

void pack_rows(const search::State& state, const Points& points, const double* weights, const search::Table& table,
               std::size_t first, std::size_t last) {
  const std::size_t width = state.width;
  std::vector<float> row(width);
  for (std::size_t i = first; i < last; ++i) {
    place_row(state.frame, points, i, row.data());
    const float step = step_of(row.data(), width);
    table.rows[i] = search::rounded_row(step, round_row(row.data(), width, step, table.values + i * width),
                                        weights != nullptr ? weights[i] / state.frame.greatest_weight : 1);
  }
}

void set_terms(SearchTables& tables, std::size_t j) {
  search::Derived& derived = tables.state.derived[j];
  search::weigh(tables.state.standings[j], derived);
  tables.groups.terms[j].constant = derived.squares - derived.discount;
}

void pack_centre(SearchTables& tables, std::size_t j, SearchRoom& room) {
  const search::State& state = tables.state;
  const std::size_t width = state.width;
  const float* lower = state.means + search::parts * j * width;
  const float* upper = lower + width;
  float* HWY_RESTRICT centre = room.centre.data();
  float* HWY_RESTRICT axis = room.axis.data();
  const float share = state.standings[j].upper_share();
  for (std::size_t c = 0; c < width; ++c) {
    centre[c] = search::centre_of(lower[c], upper[c], share);
    axis[c] = upper[c] - lower[c];
  }
  if (state.cosine) {
    const search::Frame frame = state.frame;
    const float stretch = frame.stretch(
        column_total(width, [=](std::size_t c) HWY_ATTR { return frame.square_from_zero(centre[c], c); }));
    for (std::size_t c = 0; c < width; ++c) centre[c] = frame.stretched(centre[c], c, stretch);
  }
  const float step = step_of(centre, width);
  const float across = search::axis_step(greatest_of(width, [=](std::size_t c) HWY_ATTR { return std::abs(axis[c]); }));
  std::int8_t* values = &tables.centres[j * width];
  const std::int8_t* direction = &tables.axes[j * width];
  const std::int32_t squares = round_row(centre, width, step, values);
  const std::int32_t apart = round_row(axis, width, across, &tables.axes[j * width]);
  const float middle = column_total(
      width, [=](std::size_t c) HWY_ATTR { return (lower[c] + upper[c]) * static_cast<float>(direction[c]); });
  state.derived[j] = search::Derived::of(step, squares, across, apart, middle);
  tables.groups.terms[j].step = step;
  tables.groups.sums[j] = std::accumulate(values, values + width, 0);
  for (std::size_t c = 0; c < width; c += block) std::copy_n(values + c, block, tables.groups.block_of(j, c));
  set_terms(tables, j);
}

/// Scores a row's listed centres. A centre that has been split off one of them may take the place of the farthest.
int8::NearestTwo score_list(const SearchTables& tables, std::int32_t last_visit, const search::RoundedRow& row,
                            const std::int16_t* values, std::uint32_t* list) {
  const std::size_t width = tables.state.width;
  const auto score = [&](std::uint32_t j) HWY_ATTR {
    const std::int32_t product = product_of(values, &tables.centres[j * width], width);
    return int8::Nominee::of(row.key(product, tables.groups.terms[j], j % int8::class_size), j);
  };
  std::array<int8::Nominee, int8::list_length> scored;
  std::array<search::Split, int8::list_length> splits;
  for (std::size_t at = 0; at < scored.size(); ++at) {
    scored[at] = score(list[at]);
    splits[at] = tables.state.splits[list[at]];
  }
  for (search::Split split : splits) {
    for (unsigned link = 0; link < search::most_links && split.step >= last_visit;
         ++link, split = tables.state.splits[split.child]) {
      if (std::count(list, list + scored.size(), split.child) > 0) continue;
      auto* farthest = std::ranges::max_element(scored, {}, &int8::Nominee::both);
      const int8::Nominee child = score(split.child);
      if (child.both > farthest->both) continue;
      *farthest = child;
      list[farthest - scored.begin()] = split.child;
    }
  }
  int8::NearestTwo nearest;
  for (const int8::Nominee nominee : scored) nearest.enter(nominee);
  return nearest;
}

/// `found` is null where the rows' lists are to be scored.
void place_rows(const SearchTables& tables, const search::Rule& rule, std::size_t first, std::size_t last,
                const int8::NearestTwo* found, SearchRoom& room, PlacedRow* placed) {
  const std::size_t width = tables.state.width;
  const search::Batch& batch = tables.batch;
  for (std::size_t slot = first; slot < last; ++slot) {
    const std::size_t i = batch.order[slot];
    const std::size_t coming = batch.order[std::min(slot + 2, last - 1)];
    for (std::size_t c = 0; c < width; c += block) __builtin_prefetch(batch.values + coming * width + c);
    for (const void* line :
         {static_cast<const void*>(batch.rows + coming), static_cast<const void*>(batch.traces + coming)})
      __builtin_prefetch(line);
    if (found == nullptr) __builtin_prefetch(batch.lists + coming * int8::list_length);
    const search::RoundedRow row = batch.rows[i];
    placed[slot].multiplier = row.multiplier;
    if (row.multiplier == 0) continue;
    search::Trace& trace = batch.traces[i];
    std::copy_n(batch.values + i * width, width, room.row.begin());
    const int8::NearestTwo nearest =
        found != nullptr ? found[slot - first]
                         : score_list(tables, trace.step, row, room.row.data(), batch.lists + i * int8::list_length);
    const auto choice = search::Choice::of(tables.state, rule, row, trace, nearest);
    trace = choice.trace(rule, trace);
    const std::int32_t along =
        rule.settles ? 0 : product_of(room.row.data(), &tables.axes[choice.centre * width], width);
    placed[slot] = {choice.centre, row.multiplier, search::Visit::of(tables.state, rule, row, choice, along)};
  }
}

/// Of the members of part number `bin`, counting on from centre to centre.
void add_members(const SearchTables& tables, std::size_t bin, double* HWY_RESTRICT sums) {
  const std::size_t width = tables.state.width;
  std::fill_n(sums, width, 0);
  const auto member = [&](std::size_t at) {
    const search::Member own = tables.members[std::min<std::size_t>(at, tables.starts[bin + 1] - 1)];
    return std::pair(tables.batch.values + own.row * width, at < tables.starts[bin + 1] ? own.multiplier : 0);
  };
  // A multiplier times a value is below 2^28 times the coordinate, so two of them fit 32 bits.
  for (std::size_t at = tables.starts[bin]; at < tables.starts[bin + 1]; at += 2) {
    const auto [one, times] = member(at);
    const auto [other, other_times] = member(at + 1);
    for (std::size_t c = 0; c < width; ++c) sums[c] += one[c] * times + other[c] * other_times;
  }
}

void update_centre(SearchTables& tables, const search::Rule& rule, std::size_t j, SearchRoom& room) {
  const search::State& state = tables.state;
  const std::size_t width = state.width;
  const search::Tally tally = std::exchange(state.tallies[j], {});
  search::Standing& standing = state.standings[j];
  double* HWY_RESTRICT sums = room.sums.data();
  for (unsigned part = 0; part < search::parts; ++part) {
    if (tally.rows[part] == 0) continue;
    const std::size_t at = (search::parts * j + part) * width;
    if (tables.starts.empty()) {
      for (std::size_t c = 0; c < width; ++c) sums[c] = static_cast<double>(std::exchange(state.sums[at + c], 0));
    } else {
      add_members(tables, search::parts * j + part, sums);
    }
    const search::Blend blend(rule, standing, tally, part);
    float* HWY_RESTRICT mean = state.means + at;
    for (std::size_t c = 0; c < width; ++c) mean[c] = blend(mean[c], static_cast<float>(sums[c]));
  }
  const bool restarts = search::take_tally(state, rule, tally, standing);
  float* lower = state.means + search::parts * j * width;
  const float share = standing.upper_share();
  const auto far_square = [=](std::size_t c) HWY_ATTR {
    const float apart = lower[search::far_part * width + c] - search::centre_of(lower[c], lower[width + c], share);
    return apart * apart;
  };
  search::keep_tally(state, rule, tally, j, tally.rows[search::far_part] > 1 ? column_total(width, far_square) : 0);
  if (restarts) {
    for (std::size_t c = 0; c < width; ++c)
      lower[c] = lower[width + c] = search::centre_of(lower[c], lower[width + c], share);
    search::restart_halves(rule, standing);
  }
  rule.moves_centre(tally) ? pack_centre(tables, j, room) : set_terms(tables, j);
}

}  // namespace kmbench::engine::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kmbench::engine::cpu {

HWY_EXPORT(pack_rows);
HWY_EXPORT(place_row);
HWY_EXPORT(pack_centre);
HWY_EXPORT(place_rows);
HWY_EXPORT(add_members);
HWY_EXPORT(update_centre);

namespace {

class HostSearch final : public search::Kernels {
 public:
  HostSearch(const search::State& state, int threads)
      : state_(state),
        threads_(threads),
        tables_{state,
                {state.k, state.width},
                scratch<std::int8_t>(state.k * state.width),
                scratch<std::int8_t>(state.k * state.width)} {
    const std::size_t width = state.width;
    const Int8Product product = int8_products().front();
    for (int thread = 0; thread < threads; ++thread) {
      rooms_.push_back({std::vector<float>(width), std::vector<float>(width), std::vector<double>(width),
                        std::vector<std::int16_t>(width)});
      scorers_.emplace_back(product, width);
    }
  }

  void load(const Points& centres, const double* history) override {
    for_centres([&](std::size_t j, SearchRoom& room) {
      const search::Frame frame = state_.frame;
      const double* own = history != nullptr ? history + j * (search::standing_columns + state_.d) : nullptr;
      float* lower = state_.means + search::parts * j * state_.width;
      float* upper = lower + state_.width;
      std::fill_n(lower, search::parts * state_.width, 0);
      HWY_DYNAMIC_DISPATCH(place_row)(frame, centres, j, lower);
      const float share = (state_.standings[j] = search::read_standing(frame, own)).upper_share();
      for (std::size_t c = 0, d = state_.d; c < d; ++c)
        frame.part(lower[c], upper[c], own != nullptr ? own[search::standing_columns + c] : 0, share);
      HWY_DYNAMIC_DISPATCH(pack_centre)(tables_, j, room);
    });
  }

  void store(double* centres, double* history) override {
    for_centres([&, d = state_.d](std::size_t j, SearchRoom& /*room*/) {
      const search::Frame frame = state_.frame;
      const float* lower = state_.means + search::parts * j * state_.width;
      const float* upper = lower + state_.width;
      const float share = state_.standings[j].upper_share();
      for (std::size_t c = 0, end = history == nullptr || state_.audits[j].is_touched() ? d : 0; c < end; ++c)
        centres[j * d + c] = frame.restore(search::centre_of(lower[c], upper[c], share), c);
      if (history == nullptr) return;
      double* own = history + j * (search::standing_columns + d);
      search::write_standing(frame, state_.standings[j], own);
      for (std::size_t c = 0; c < d; ++c) own[search::standing_columns + c] = frame.axis(lower[c], upper[c]);
    });
  }

  void pack(const Points& points, const double* weights, const search::Table& table) override {
    for_row_slices(Team(threads_, points.n * state_.width, 0x8000), points.n, state_.width,
                   [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
                     HWY_DYNAMIC_DISPATCH(pack_rows)(state_, points, weights, table, first, last);
                   });
  }

  void deal(const search::Deal& deal, std::uint32_t* order) override {
    for_slices(Team(threads_, deal.n, 0x8000), deal.steps,
               [=, slots = deal.slots(), run = deal.first_row / deal.steps](std::size_t /*part*/, std::size_t first,
                                                                            std::size_t last) {
                 for (std::size_t step = first; step < last; ++step) {
                   for (std::size_t slot = 0; slot < slots; ++slot)
                     order[step * slots + slot] = deal.row(step, run + slot);
                 }
               });
  }

  void assign(const search::Batch& batch, const search::Rule& rule, bool at_once) override {
    tables_.batch = batch;
    placed_.resize(batch.n);
    const Team team(threads_, batch.n * state_.width * (rule.scores_all ? state_.k / 8 + 8 : 24), 0x40000);
    const std::size_t panels = (batch.n + panel_points - 1) / panel_points;
    const std::size_t step =
        panel_points * std::clamp<std::size_t>(panels / (4 * team.parts), 1, Int8Scorer::batch_panels(state_.width));
    for_pieces(team, (batch.n + step - 1) / step, [&](std::size_t part, std::size_t piece) {
      const std::size_t first = piece * step;
      const std::size_t last = std::min(first + step, batch.n);
      const int8::NearestTwo* found =
          rule.scores_all ? scorers_[part].nominate(batch.values, batch.rows, {batch.order + first, last - first},
                                                    tables_.groups, batch.lists)
                          : nullptr;
      HWY_DYNAMIC_DISPATCH(place_rows)(tables_, rule, first, last, found, rooms_[part], placed_.data());
    });
    tally_and_sort();
    if (!at_once) return;
    for_centres([&](std::size_t j, SearchRoom& room) {
      for (std::size_t bin = search::parts * j; bin < search::parts * (j + 1); ++bin) {
        if (tables_.starts[bin] == tables_.starts[bin + 1]) continue;
        HWY_DYNAMIC_DISPATCH(add_members)(tables_, bin, room.sums.data());
        for (std::size_t c = 0; c < state_.width; ++c)
          state_.sums[bin * state_.width + c] += static_cast<std::int64_t>(room.sums[c]);
      }
    });
    tables_.starts.clear();
  }

  void update(const search::Rule& rule) override {
    for_centres([&](std::size_t j, SearchRoom& room) { HWY_DYNAMIC_DISPATCH(update_centre)(tables_, rule, j, room); });
  }

  void move(const search::Moves& moves) override {
    const std::size_t width = state_.width;
    for_pieces(Team(threads_, state_.k, 0x800), moves.groups, [&](std::size_t thread, std::size_t group) {
      search::Move move;
      for (std::size_t place = group; place < state_.k; place += moves.groups) move.enter(state_, moves.centre(place));
      if (!move.pays(moves)) return;
      const unsigned part = move.make(state_, moves);
      float* parent = state_.means + search::parts * width * move.parent();
      float* child = state_.means + search::parts * width * move.child();
      std::copy_n(parent + part * width, width, child);
      std::copy_n(parent + part * width, width, child + width);
      if (part != search::far_part) std::copy_n(parent, width, parent + width);
      for (const std::size_t j : {move.parent(), move.child()})
        HWY_DYNAMIC_DISPATCH(pack_centre)(tables_, j, rooms_[thread]);
    });
  }

 private:
  template <class Body>
  void for_centres(const Body& body) {
    constexpr std::size_t run = 16;
    const Team team(threads_, (4 * state_.k + tables_.batch.n) * state_.width, 0x20000);
    for_pieces(team, (state_.k + run - 1) / run, [&](std::size_t part, std::size_t piece) {
      for (std::size_t j = piece * run; j < std::min(piece * run + run, state_.k); ++j) body(j, rooms_[part]);
    });
  }

  void tally_and_sort() {
    std::vector<std::uint32_t>& starts = tables_.starts;
    starts.assign(search::parts * state_.k + 2, 0);
    for (const auto& [j, multiplier, visit] : placed_) {
      if (multiplier == 0) continue;
      search::Tally& tally = state_.tallies[j];
      ++tally.rows[visit.part];
      tally.mass[visit.part] += visit.mass;
      tally.gap += visit.gap;
      tally.loss += visit.loss;
      tally.far_loss += visit.far_loss;
      tally.noise += visit.noise;
      tally.blurred += visit.blurred;
      ++starts[search::parts * j + visit.part + 2];
    }
    std::partial_sum(starts.begin(), starts.end(), starts.begin());
    tables_.members.resize(placed_.size());
    for (std::size_t slot = 0; slot < placed_.size(); ++slot) {
      const auto& [j, multiplier, visit] = placed_[slot];
      if (multiplier != 0)
        tables_.members[starts[search::parts * j + visit.part + 1]++] = {tables_.batch.order[slot], multiplier};
    }
  }

  const search::State& state_;
  int threads_;
  SearchTables tables_;
  std::vector<SearchRoom> rooms_;
  std::vector<Nominator> scorers_;
  std::vector<PlacedRow> placed_;
};

}  // namespace

std::unique_ptr<search::Kernels> search_kernels(const search::State& state, int threads) {
  return std::make_unique<HostSearch>(state, threads);
}

}  // namespace kmbench::engine::cpu
#endif

// The search's arithmetic for one row or one centre.
//
// Both backends call these functions, and get the same bits. Whatever is added over rows is a whole number. Whatever is
// added over columns is a whole number too, or is added in one order: column c goes to sum c % 64, neighbouring pairs
// of those sums are added, and then the upper half is added to the lower until one is left. No multiplication is fused
// with an addition, and nothing is left to underflow.
#pragma once

#include "library/kmeans/search/state.hpp"

namespace kmbench::engine::search {

/// Chooses between a row's nearest two centres by what the row would add to each one's loss, as Hartigan's method does.
/// A centre that still holds the row has been drawn towards it, and would otherwise keep it for that reason alone.
struct Choice {
  unsigned centre;
  float distance;  ///< from the centre as it would be without the row
  float gap;
  float second;

  KMBENCH_HOST_DEVICE static Choice of(const State& state, const Rule& rule, const RoundedRow& row, const Trace& trace,
                                       const int8::NearestTwo& nearest) {
    const auto offer = [&](int8::Nominee nominee) {
      const Derived derived = state.derived[nominee.centre()];
      const bool holds = nominee.centre() == trace.centre && derived.mass > 0;
      const float own = holds ? row.weight * trace.share * rule.kept / derived.mass : 0;
      const float cost =
          std::max(nominee.distance() + derived.discount, 0.0F) / std::max(1 + derived.doubt - 2 * own, 0.25F);
      return Choice{nominee.centre(), cost * (1 + derived.doubt), 0, cost};
    };
    const Choice one = offer(nearest.best);
    const Choice other = offer(nearest.second);
    const Choice chosen = other.second < one.second ? other : one;
    return {chosen.centre, chosen.distance, fabsf(other.second - one.second), std::max(one.second, other.second)};
  }

  [[nodiscard]] KMBENCH_HOST_DEVICE Trace trace(const Rule& rule, const Trace& last) const {
    return {centre, rule.number, (centre == last.centre ? last.share * rule.old_lasting : 0) + rule.new_lasting};
  }
};

/// A row's part in a tally.
struct Visit {
  unsigned part;
  std::uint64_t mass;
  std::uint64_t gap;
  std::uint64_t loss;
  std::uint64_t far_loss;
  std::uint64_t noise;
  std::uint64_t blurred;

  /// `along` is the row's product with its centre's axis. Rows on the plane go either way, which starts a new axis.
  KMBENCH_HOST_DEVICE static Visit of(const State& state, const Rule& rule, const RoundedRow& row, const Choice& choice,
                                      std::int32_t along) {
    const Derived derived = state.derived[choice.centre];
    const float threshold = derived.threshold;
    const bool is_far = choice.distance > derived.far;
    const float height = static_cast<float>(along) * row.step;
    const bool tossed = static_cast<unsigned>(int8::key_bits(row.squares)) * 0x9e37'79b9 >> 31 != 0;
    const unsigned half = (height == threshold ? tossed : height > threshold) ? 1 : 0;
    const auto fixed = [&](float value, float per_unit) {
      return static_cast<std::uint64_t>(static_cast<std::int64_t>(value * row.weight * per_unit));
    };
    const float per_unit = 1 / state.loss_unit;
    const float noise = row.step * row.step * static_cast<float>(state.d) / 12;
    const std::uint64_t mass = fixed(1, 1 / mass_unit);
    // An outlier's distance counts in part, so that it does not hide the next.
    return {rule.settles ? 1 : (is_far ? far_part : half),
            mass,
            fixed(choice.gap, per_unit),
            fixed(is_far ? std::max(derived.far, choice.distance / 8) : choice.distance, per_unit),
            is_far ? fixed(choice.distance, per_unit) : 0,
            rule.audits ? fixed(noise, per_unit) + 1 : 0,
            rule.audits && noise > choice.second * small_share ? mass : 0};
  }
};

KMBENCH_HOST_DEVICE inline float running(float average, float keep, float taken) {
  const float sum = average * keep + taken;
  return sum < 0x1p-90F ? 0 : sum;
}

/// Moves the mean of a part that got rows.
struct Blend {
  float keep;
  float take;

  KMBENCH_HOST_DEVICE Blend(const Rule& rule, const Standing& standing, const Tally& tally, unsigned part) {
    const float old = part == far_part ? 0 : standing.mass[part] * rule.keep[part] * rule.inertness;
    const float all = old + static_cast<float>(tally.mass[part]) * mass_unit * rule.take;
    keep = old / all;
    take = multiplier_unit * rule.take / all;
  }
  [[nodiscard]] KMBENCH_HOST_DEVICE float operator()(float mean, float sum) const { return mean * keep + sum * take; }
};

/// Ends a cluster's step, once its means have moved. Returns whether both halves are now to be set to the centre, with
/// the share that `upper_share` returned before `restart_halves`.
KMBENCH_HOST_DEVICE inline bool take_tally(const State& state, const Rule& rule, const Tally& tally, Standing& own) {
  for (unsigned half = 0; half < 2; ++half) {
    const float taken = static_cast<float>(tally.mass[half]) * mass_unit * rule.take;
    own.mass[half] = running(own.mass[half], rule.keep[half], taken);
    own.spread[half] = running(own.spread[half], rule.keep[half] * rule.keep[half],
                               taken > 0 ? taken * taken / static_cast<float>(tally.rows[half]) : 0);
  }
  const float share = std::max(std::min(own.rows / rule.unit / 8, rule.most_share), rule.least_share);
  const auto slowly = [&](float& average, std::uint64_t sum, float unit) {
    average = running(average, 1 - share, static_cast<float>(sum) * unit * (share * rule.unit));
  };
  slowly(own.rows, tally.rows[0] + tally.rows[1] + tally.rows[far_part], 1);
  slowly(own.weight, tally.mass[0] + tally.mass[1] + tally.mass[far_part], mass_unit);
  slowly(own.worth, tally.gap, state.loss_unit);
  slowly(own.loss, tally.loss, state.loss_unit);
  // A plane that has nearly all the rows on one side would stay where it is.
  const bool is_lopsided = std::min(own.mass[0], own.mass[1]) < std::max(own.mass[0], own.mass[1]) / 32;
  return rule.merges || (is_lopsided && !rule.settles && rule.moves_centre(tally));
}

KMBENCH_HOST_DEVICE inline void restart_halves(const Rule& rule, Standing& own) {
  const float lower = rule.merges ? 1 : 0.5F;
  const auto shared = [=](std::array<float, 2> both) {
    return std::array{(both[0] + both[1]) * lower, (both[0] + both[1]) * (1 - lower)};
  };
  own.mass = shared(own.mass);
  own.spread = shared(own.spread);
}

/// Keeps what the moves and the audit need of a tally. With several outliers, `far_apart` is their mean's squared
/// distance from the centre.
KMBENCH_HOST_DEVICE inline void keep_tally(const State& state, const Rule& rule, const Tally& tally, std::size_t j,
                                           float far_apart) {
  const auto rows = static_cast<float>(tally.rows[far_part]);
  const float mass = static_cast<float>(tally.mass[far_part]) * mass_unit;
  const float loss = static_cast<float>(tally.far_loss) * state.loss_unit;
  const float gain = rows > 0 ? (loss * rule.first_outlier + mass * (rows - 1) * far_apart * rule.more_rows) / rows : 0;
  state.outliers[j] = {rows, mass * rule.one_row, gain, mass * rule.take};
  if (!rule.audits) return;
  Audit& own = state.audits[j];
  own.mass += static_cast<float>(tally.mass[0] + tally.mass[1] + tally.mass[far_part]) * mass_unit;
  own.loss += static_cast<float>(tally.loss) * state.loss_unit;
  own.noise += static_cast<float>(tally.noise) * state.loss_unit;
  own.blurred += static_cast<float>(tally.blurred) * mass_unit;
}

/// Between calls a standing is kept in float64, in the units of the caller's own rows and weights.
inline constexpr std::size_t standing_columns = 8;

template <class Convert>
KMBENCH_HOST_DEVICE void for_each_field(const Frame& frame, Standing& own, const Convert& convert) {
  const double weight = frame.greatest_weight;
  const double square = weight / frame.scale / frame.scale;
  convert(0, own.mass[0], weight);
  convert(1, own.mass[1], weight);
  convert(2, own.spread[0], weight * weight);
  convert(3, own.spread[1], weight * weight);
  convert(4, own.weight, weight);
  convert(5, own.worth, square);
  convert(6, own.loss, square);
  convert(7, own.rows, 1.0);
}

/// Null stands for zeros.
KMBENCH_HOST_DEVICE inline Standing read_standing(const Frame& frame, const double* columns) {
  Standing own;
  if (columns == nullptr) return own;
  for_each_field(frame, own, [=](unsigned at, float& field, double unit) {
    const double value = columns[at] / unit;
    field = value > 0x1p-90 ? static_cast<float>(std::min(value, 0x1p40)) : 0;
  });
  return own;
}

KMBENCH_HOST_DEVICE inline void write_standing(const Frame& frame, Standing own, double* columns) {
  for_each_field(frame, own, [=](unsigned at, const float& field, double unit) { columns[at] = field * unit; });
}

/// Takes into such columns a step that the search has not seen, but for its mass and its worth for each unit of that.
/// Returns the mass that is left from before.
inline double add_unseen(double* columns, double share, double mass, double worth) {
  for (std::size_t at = 0; at < standing_columns; ++at)
    columns[at] *= at == 2 || at == 3 ? (1 - share) * (1 - share) : 1 - share;
  const double old = columns[0] + columns[1];
  columns[0] += mass / 2;
  columns[1] += mass / 2;
  columns[5] += mass * worth;
  return old;
}

KMBENCH_HOST_DEVICE inline float centre_of(float lower, float upper, float upper_share) {
  return lower + (upper - lower) * upper_share;
}

KMBENCH_HOST_DEVICE inline float axis_step(float greatest) { return std::max(greatest / 127, 0x1p-30F); }

/// One over the rows that a mean stands on.
KMBENCH_HOST_DEVICE inline float uncertainty(float spread, float mass) {
  return mass > 0x1p-44F ? std::min(spread / (mass * mass), 1.0F) : 1;
}

/// A mean of few rows lies far from its cluster's true one, and so looks farther from every new row than it is. It
/// would lose rows for that alone, so the expected excess is taken off its distances.
KMBENCH_HOST_DEVICE inline void weigh(const Standing& own, Derived& derived) {
  derived.mass = own.mass[0] + own.mass[1];
  derived.doubt = uncertainty(own.spread[0] + own.spread[1], derived.mass);
  derived.discount = 0.8F * own.mean_loss() * derived.doubt / (1 + derived.doubt);
  derived.far = own.weight > 0 ? 8 * own.mean_loss() : INFINITY;
}

/// What the loss would fall by if the halves were centres, less a part of what chance alone sets between two such
/// means.
KMBENCH_HOST_DEVICE inline float gain_of(const Standing& own, float apart) {
  if (own.mass[0] == 0 || own.mass[1] == 0) return 0;
  const float doubt = uncertainty(own.spread[0], own.mass[0]) + uncertainty(own.spread[1], own.mass[1]);
  return own.mass[0] * own.upper_share() * std::max(apart - own.mean_loss() * doubt / 4, 0.0F);
}

/// The centres are dealt into groups. In each, the one that is worth least may move, to split the one that gains most.
struct Moves {
  std::int32_t step = 0;
  std::uint64_t k = 0;
  std::uint64_t groups = 0;
  std::uint64_t stride = 1;  ///< with no factor in common with k
  std::uint64_t offset = 0;
  float price = 1;  ///< the gain must be over this times the worth

  /// A group's places are its own number, and on from there in steps of `groups`.
  [[nodiscard]] KMBENCH_HOST_DEVICE unsigned centre(std::uint64_t place) const {
    return static_cast<unsigned>((place * stride + offset) % k);
  }
};

/// The two centres of a move, found by taking the least of each over a group.
struct Move {
  std::uint64_t cheapest = ~std::uint64_t{0};
  std::uint64_t richest = ~std::uint64_t{0};

  KMBENCH_HOST_DEVICE void enter(const State& state, unsigned j) {
    const auto key = [=](std::int32_t bits) { return std::uint64_t{static_cast<std::uint32_t>(bits)} << 32 | j; };
    const Standing own = state.standings[j];
    cheapest = std::min(cheapest, key(int8::key_bits(own.worth)));
    richest =
        std::min(richest, key(~int8::key_bits(std::max(gain_of(own, state.derived[j].apart), state.outliers[j].gain))));
  }
  [[nodiscard]] KMBENCH_HOST_DEVICE unsigned child() const { return static_cast<unsigned>(cheapest); }
  [[nodiscard]] KMBENCH_HOST_DEVICE unsigned parent() const { return static_cast<unsigned>(richest); }
  [[nodiscard]] KMBENCH_HOST_DEVICE bool pays(const Moves& moves) const {
    const float gain = int8::bound_bits(~static_cast<std::int32_t>(richest >> 32));
    return child() != parent() && gain > moves.price * int8::bound_bits(static_cast<std::int32_t>(cheapest >> 32));
  }

  /// Returns the parent's part that the child takes, whose mean the caller must copy to both its halves. If that is the
  /// upper half, the parent's must become its lower.
  [[nodiscard]] KMBENCH_HOST_DEVICE unsigned make(const State& state, const Moves& moves) const {
    const Standing whole = state.standings[parent()];
    const float apart = state.derived[parent()].apart;
    const float gain = gain_of(whole, apart);
    const Outliers far = state.outliers[parent()];
    const auto started = [](float mass, float spread, float rows, float weight, float worth, float loss) {
      return Standing{{mass / 2, mass / 2}, {spread / 2, spread / 2}, rows, weight, worth, loss};
    };
    for (unsigned half = 0; half < 2 && far.gain <= gain; ++half) {
      const float share = whole.mass[half] / (whole.mass[0] + whole.mass[1]);
      state.standings[half == 0 ? parent() : child()] =
          started(whole.mass[half], whole.spread[half], whole.rows * share, whole.weight * share,
                  whole.mass[half] * apart, std::max(whole.loss - gain, 0.0F) * share);
    }
    if (far.gain > gain)
      state.standings[child()] = started(far.taken, far.taken * far.taken / far.rows, 0, far.weight, far.gain, 0);
    state.audits[child()].is_moved = true;
    state.audits[parent()].is_moved = true;
    state.splits[child()] = state.splits[parent()];
    state.splits[parent()] = {child(), moves.step};
    return far.gain > gain ? far_part : 1;
  }
};

}  // namespace kmbench::engine::search

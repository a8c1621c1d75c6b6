// The state of the search for a start, and its arithmetic for one row or one centre. search.cpp has the idea.
//
// Both backends call these functions, and get the same bits. Whatever is added over rows is a whole number. Whatever is
// added over columns is a whole number too, or is added in one order: column c goes to sum c % 64, neighbouring pairs
// of those sums are added, and then the upper half is added to the lower until one is left. No multiplication is fused
// with an addition, and nothing is left to underflow.
#pragma once

#include "library/distance/int8_products.hpp"
#include "library/distance/nominees.hpp"

namespace kmbench::engine::search {

using int8::RoundedRow;

/// Every coordinate is shifted and scaled to lie within 1, and every weight is scaled to be at most 1.
struct Frame {
  const double* offsets = nullptr;  ///< padded with zeros to whole blocks
  double scale = 1;                 ///< a power of two
  double greatest_weight = 1;

  [[nodiscard]] KMBENCH_HOST_DEVICE float place(double value, std::size_t column) const {
    return static_cast<float>((value - offsets[column]) * scale);
  }
  [[nodiscard]] KMBENCH_HOST_DEVICE double restore(float value, std::size_t column) const {
    return value * (1 / scale) + offsets[column];
  }

  /// Between a centre with its axis, which is not scaled, and the two halves. The centre comes in `lower`.
  KMBENCH_HOST_DEVICE void part(float& lower, float& upper, double axis, float upper_share) const {
    const auto scaled = static_cast<float>(std::min(std::max(axis * scale, -2.0), 2.0));
    lower -= scaled * upper_share;
    upper = lower + scaled;
  }
  [[nodiscard]] KMBENCH_HOST_DEVICE double axis(float lower, float upper) const {
    return (upper - lower) * (1 / scale);
  }

  // For the cosine metric: the factor that brings a centre to unit length comes from the sum of these squares.
  [[nodiscard]] KMBENCH_HOST_DEVICE float square_from_zero(float value, std::size_t column) const {
    return (value - place(0, column)) * (value - place(0, column));
  }
  [[nodiscard]] KMBENCH_HOST_DEVICE float stretch(float squares) const {
    return squares > 0x1p-60F ? static_cast<float>(scale) / sqrtf(squares) : 1;
  }
  [[nodiscard]] KMBENCH_HOST_DEVICE float stretched(float value, std::size_t column, float factor) const {
    return (value - place(0, column)) * factor + place(0, column);
  }
};

/// A multiplier is below 2^23.1, so a step's sums stay below 2^53, and the CPU can keep them in float64.
inline constexpr std::size_t most_step_rows = std::size_t{1} << 22;
inline constexpr float multiplier_unit = 0x1p-28F;
inline constexpr float mass_unit = 0x1p-36F;

/// What fixes a row's step. Every device rounds as coarsely as the coarsest product needs: see `cpu::Coarse`.
struct Extent {
  float pair = 0;     ///< the greatest sum of an even column's magnitude and the next's
  float squares = 0;  ///< the greatest sum of squares over the columns that share a 16-bit sum

  /// Rounding adds at most 1 to a pair, and under 3 to a norm.
  [[nodiscard]] KMBENCH_HOST_DEVICE float step() const {
    return std::max(std::max(pair / (cpu::Coarse::most_pair - 1.5F), sqrtf(squares) / (cpu::Coarse::most_norm - 3)),
                    0x1p-18F);
  }
};

/// To the nearest, for magnitudes below 2^22.
KMBENCH_HOST_DEVICE inline std::int32_t whole_number(float value) {
  constexpr float rounder = 0x1.8p23F;
  return int8::key_bits(value + rounder) - int8::key_bits(rounder);
}

/// The weight is rounded along with the multiplier, so that the row is counted where it lies.
KMBENCH_HOST_DEVICE inline RoundedRow rounded_row(float step, std::int32_t whole_squares, double weight) {
  const auto multiplier = static_cast<std::int32_t>(weight * step * (1 / multiplier_unit) + 0.5);
  return {step, step * step * static_cast<float>(whole_squares),
          static_cast<float>(multiplier) * multiplier_unit / step, multiplier};
}

/// Which rows each step of a pass takes: one from each run of `steps` rows of the whole table, so it does not matter
/// how the table is sorted or shared out. A rank has a slot for each run that its shard meets.
struct Deal {
  std::size_t steps = 1;
  std::uint64_t seed = 0;
  std::size_t first_row = 0;
  std::size_t n = 0;

  [[nodiscard]] KMBENCH_HOST_DEVICE std::size_t slots() const {
    return (first_row + n + steps - 1) / steps - first_row / steps;
  }
  /// Among the rank's own rows, or n if it is not one of them.
  [[nodiscard]] KMBENCH_HOST_DEVICE std::uint32_t row(std::size_t step, std::uint64_t run) const {
    std::uint64_t mixed = (run + seed) * 0x9e37'79b9'7f4a'7c15;
    mixed = (mixed ^ mixed >> 32) * 0xbf58'476d'1ce4'e5b9;
    const std::size_t turned = step + ((mixed >> 32) * steps >> 32);
    return static_cast<std::uint32_t>(
        std::min(run * steps + (turned < steps ? turned : turned - steps) - first_row, n));
  }
};

/// Of a row's last visit.
struct Trace {
  std::uint32_t centre = 0;
  std::int32_t step = 0;
  float share = 0;  ///< of the row's weight, that was still in the centre's mass when that pass ended
};

/// Packed rows, with one more at the end that does not count.
struct Table {
  std::int8_t* values = nullptr;
  RoundedRow* rows = nullptr;
  Trace* traces = nullptr;
  std::uint32_t* lists = nullptr;  ///< of each row's near centres; null if none are kept
};

/// Some of a table's rows.
struct Batch : Table {
  const std::uint32_t* order = nullptr;
  std::size_t n = 0;
};

/// A row that waits for the end of its step.
struct alignas(8) Member {
  std::uint32_t row;
  std::int32_t multiplier;
};

/// A cluster has three parts. The first two are its halves, on either side of a plane. The third is the outliers of one
/// step, which do not move the centre, and may get one of their own.
inline constexpr unsigned parts = 3;
inline constexpr unsigned far_part = 2;

/// What the rows of one step bring to a cluster, in fixed point.
struct alignas(32) Tally {
  std::array<std::uint64_t, parts> rows;
  std::array<std::uint64_t, parts> mass;
  std::uint64_t gap;
  std::uint64_t loss;
  std::uint64_t far_loss;
  std::uint64_t noise;
  std::uint64_t blurred;
};

/// In the units of a standing.
struct alignas(16) Outliers {
  float rows = 0;
  float weight = 0;
  float gain = 0;   ///< the cost of one of them, which is all that a centre saves if they lie apart
  float taken = 0;  ///< their mass, as a half would take it
};

/// Totals over some steps, which show whether int8 is fine enough for the rows.
struct alignas(16) Audit {
  float mass = 0;
  float loss = 0;
  float noise = 0;    ///< the loss that rounding the rows may account for
  float blurred = 0;  ///< the mass of the rows whose rounding is not small beside their second distance
};
inline constexpr float small_share = 1.0F / 16;

/// Running averages over the steps.
struct Standing {
  std::array<float, 2> mass{};
  std::array<float, 2> spread{};  ///< over the squared mass, this is one over the rows that a half's mean stands on
  // These forget more slowly.
  float rows = 0;
  float weight = 0;
  float worth = 0;  ///< what the loss would rise by if the centre's rows went to their second nearest
  float loss = 0;

  [[nodiscard]] KMBENCH_HOST_DEVICE float upper_share() const {
    return mass[1] > 0 ? mass[1] / (mass[0] + mass[1]) : 0;
  }
  [[nodiscard]] KMBENCH_HOST_DEVICE float mean_loss() const { return weight > 0 ? loss / weight : 0; }
};

/// What follows from a centre's halves.
struct alignas(16) Derived {
  float squares = 0;
  float threshold = 0;  ///< of a row's product with the axis, between the halves
  float apart = 0;      ///< the halves' squared distance
  float mass = 0;
  float doubt = 0;  ///< one over the rows that the centre stands on
  float discount = 0;
  float far = 0;  ///< the distance past which a row is an outlier

  /// From the steps and the whole squares of the centre and its axis, and the axis's product with the halves' sum.
  KMBENCH_HOST_DEVICE static Derived of(float step, std::int32_t squares, float across, std::int32_t apart,
                                        float middle) {
    return {step * step * static_cast<float>(squares), middle / 2, across * across * static_cast<float>(apart)};
  }
};

/// The last centre that was split off another. That one's own entry leads on to those that were split off before.
struct alignas(8) Split {
  std::uint32_t child = 0;
  std::int32_t step = 0;  ///< steps count from 1
};
inline constexpr unsigned most_links = 4;

/// The arrays are in the backend's memory. `width` is d in whole blocks.
struct State {
  std::size_t k = 0;
  std::size_t d = 0;
  std::size_t width = 0;
  Frame frame;
  bool cosine = false;
  float loss_unit = 1;  ///< of a tally's distances

  float* means = nullptr;  ///< [centre][part][column]
  Standing* standings = nullptr;
  Derived* derived = nullptr;
  Outliers* outliers = nullptr;
  Split* splits = nullptr;
  Audit* audits = nullptr;
  Tally* tallies = nullptr;
  std::int64_t* sums = nullptr;  ///< as the means; zeros, but for rows that cannot wait for the end of their step

  float discount = 0;
  float debias = 0;
  float far = 0;
  float lop = 0;
  float pace = 0;
};

/// One step.
struct Rule {
  std::int32_t number = 0;
  bool audits = false;
  bool scores_all = true;  ///< else each row's listed centres alone
  bool settles = false;    ///< every row joins its centre's upper half
  bool merges = false;     ///< afterwards the lower half becomes the whole centre

  // A running average becomes keep times itself plus take times what is new.
  std::array<float, 2> keep{};
  float take = 1;
  // The slower averages forget between these shares, and the less the fewer rows their cluster gets.
  float least_share = 1;
  float most_share = 1;
  float one_row = 1;  ///< what they count, in the long run, for a row that is like no other
  float unit = 1;     ///< what they count for each row of a step

  // The products of `keep`: since the pass began, and until it ends for what is there and for what this step brings.
  float kept = 0;
  float old_lasting = 0;
  float new_lasting = 0;

  /// Else both halves only fade alike.
  [[nodiscard]] KMBENCH_HOST_DEVICE bool moves_centre(const Tally& tally) const {
    return tally.rows[0] + tally.rows[1] > 0 || settles || merges;
  }
};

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
    const float old = part == far_part ? 0 : standing.mass[part] * rule.keep[part];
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
  const float share = std::max(std::min(own.rows / rule.unit * state.pace, rule.most_share), rule.least_share);
  const auto slowly = [&](float& average, std::uint64_t sum, float unit) {
    average = running(average, 1 - share, static_cast<float>(sum) * unit * (share * rule.unit));
  };
  slowly(own.rows, tally.rows[0] + tally.rows[1] + tally.rows[far_part], 1);
  slowly(own.weight, tally.mass[0] + tally.mass[1] + tally.mass[far_part], mass_unit);
  slowly(own.worth, tally.gap, state.loss_unit);
  slowly(own.loss, tally.loss, state.loss_unit);
  // A plane that has nearly all the rows on one side would stay where it is.
  const bool is_lopsided = std::min(own.mass[0], own.mass[1]) < state.lop * std::max(own.mass[0], own.mass[1]);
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

/// Keeps what the moves and the audit need of a tally.
KMBENCH_HOST_DEVICE inline void keep_tally(const State& state, const Rule& rule, const Tally& tally, std::size_t j) {
  const auto rows = static_cast<float>(tally.rows[far_part]);
  const float mass = static_cast<float>(tally.mass[far_part]) * mass_unit;
  const float loss = static_cast<float>(tally.far_loss) * state.loss_unit;
  state.outliers[j] = {rows, mass * rule.one_row, rows > 0 ? loss / rows * rule.one_row : 0, mass * rule.take};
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
KMBENCH_HOST_DEVICE inline void weigh(const State& state, const Standing& own, Derived& derived) {
  derived.mass = own.mass[0] + own.mass[1];
  derived.doubt = uncertainty(own.spread[0] + own.spread[1], derived.mass);
  derived.discount = state.discount * own.mean_loss() * derived.doubt / (1 + derived.doubt);
  derived.far = own.weight > 0 ? state.far * own.mean_loss() : INFINITY;
}

/// What the loss would fall by if the halves were centres, less what chance alone sets between two such means.
KMBENCH_HOST_DEVICE inline float gain_of(const State& state, const Standing& own, float apart) {
  if (own.mass[0] == 0 || own.mass[1] == 0) return 0;
  const float doubt = uncertainty(own.spread[0], own.mass[0]) + uncertainty(own.spread[1], own.mass[1]);
  return own.mass[0] * own.upper_share() * std::max(apart - state.debias * own.mean_loss() * doubt, 0.0F);
}

/// The centres are dealt into groups. In each, the one that is worth least may move, to split the one that gains most.
struct Moves {
  std::int32_t step = 0;
  std::uint64_t k = 0;
  std::uint64_t groups = 0;
  std::uint64_t stride = 1;  ///< with no factor in common with k
  std::uint64_t offset = 0;
  float price = 1;  ///< the gain must be over this times the worth
  float child_worth = 1;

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
    richest = std::min(
        richest, key(~int8::key_bits(std::max(gain_of(state, own, state.derived[j].apart), state.outliers[j].gain))));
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
    const float gain = gain_of(state, whole, apart);
    const Outliers far = state.outliers[parent()];
    const auto started = [](float mass, float spread, float rows, float weight, float worth, float loss) {
      return Standing{{mass / 2, mass / 2}, {spread / 2, spread / 2}, rows, weight, worth, loss};
    };
    for (unsigned half = 0; half < 2 && far.gain <= gain; ++half) {
      const float share = whole.mass[half] / (whole.mass[0] + whole.mass[1]);
      state.standings[half == 0 ? parent() : child()] =
          started(whole.mass[half], whole.spread[half], whole.rows * share, whole.weight * share,
                  whole.mass[half] * apart * moves.child_worth, std::max(whole.loss - gain, 0.0F) * share);
    }
    if (far.gain > gain)
      state.standings[child()] =
          started(far.taken, far.taken * far.taken / far.rows, 0, far.weight, far.gain * far.rows, 0);
    state.splits[child()] = state.splits[parent()];
    state.splits[parent()] = {child(), moves.step};
    return far.gain > gain ? far_part : 1;
  }
};

}  // namespace kmbench::engine::search

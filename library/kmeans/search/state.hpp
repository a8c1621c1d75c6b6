// What the search for a start keeps, on either backend. search.cpp has the idea.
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
  const auto multiplier = (static_cast<std::int32_t>(weight * step * (2 / multiplier_unit)) + 1) / 2;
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
  float gain = 0;
  float taken = 0;  ///< their mass, as a half would take it
};

/// Totals over some steps, which show whether int8 is fine enough for the rows.
struct Audit {
  float mass = 0;
  float loss = 0;
  float noise = 0;    ///< the loss that rounding the rows may account for
  float blurred = 0;  ///< the mass of the rows whose rounding is not small beside their second distance
  bool is_moved = false;

  [[nodiscard]] KMBENCH_HOST_DEVICE bool is_touched() const { return mass > 0 || is_moved; }
};

/// What the audits come to.
struct Outcome {
  bool is_resolved = false;  ///< the rounding of the rows and their weights was small beside the loss
  std::size_t empty_clusters = 0;
  std::size_t tight_clusters = 0;  ///< whose own loss is not large beside that rounding, such as one row and its copies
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
  float unit = 1;     ///< what they count for each row of a step
  float one_row = 1;  ///< the same for a row that is the only one of its kind
  // What a gain counts of a cluster's first outlier in a step, and of those that lie with it.
  float first_outlier = 1;
  float more_rows = 1;
  float inertness = 1;  ///< how much of its mass a mean sets against new rows

  // The products of `keep`: since the pass began, and until it ends for what is there and for what this step brings.
  float kept = 0;
  float old_lasting = 0;
  float new_lasting = 0;

  /// Else both halves only fade alike.
  [[nodiscard]] KMBENCH_HOST_DEVICE bool moves_centre(const Tally& tally) const {
    return tally.rows[0] + tally.rows[1] > 0 || settles || merges;
  }
};

}  // namespace kmbench::engine::search

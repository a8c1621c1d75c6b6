// The bins of a histogram have one width, a power of two, and only those that hold a value take any room. So far values
// cost no precision. Each bin's weight is an exact sum, and the width is the least that leaves few enough bins. So
// nothing depends on the order of the rows, the threads or the ranks.
#include "library/kmeans/one_column.hpp"

#include <hwy/contrib/sort/vqsort.h>

#include <numeric>

#include "library/core/slices.hpp"
#include "library/core/trace.hpp"
#include "library/kmeans/partition.hpp"

namespace kmbench::engine {
namespace {

/// Of a bin that holds one float64 value.
constexpr int finest_exponent = -1074;

/// The end of x's bin that is nearer to zero.
double bin_of(double x, int exponent) {
  const std::int64_t bits = bits_of(x);
  const int dropped = exponent - finest_exponent - std::max(static_cast<int>(bits >> 52 & 0x7ff) - 1, 0);
  return dropped > 52 ? 0 : from_bits(bits & -(std::int64_t{1} << std::max(dropped, 0))) + 0.0;
}

/// A hash table from bins to their total weights. Until it overflows, each value has a bin to itself.
class Histogram {
 public:
  /// The layout is of no columns. Widening leaves at most `wanted` bins, where there is room for `most`.
  Histogram(const SumLayout& layout, std::size_t most, std::size_t wanted)
      : layout_(&layout),
        most_(most),
        wanted_(wanted),
        slots_(std::bit_ceil(4 * most)),
        shift_(std::countl_zero(slots_.size()) + 1) {
    bins_.reserve(most + 1);
    sums_.reserve((most + 1) * layout.stride());
  }

  [[nodiscard]] bool is_exact() const { return exponent_ == finest_exponent; }

  void add(const Points& rows, std::span<const double> weights) {
    rows.visit([&](const auto* x) {
      for (std::size_t i = 0; i < rows.n; ++i) {
        if (weights.empty()) {
          ++*sums_of(x[i]);
        } else if (weights[i] != 0) {
          std::uint64_t* sums = sums_of(x[i]);
          layout_->cut_weight(weights[i], layout_->anchors.data(),
                              [&](std::size_t at, std::uint64_t limb) { sums[at] += limb; });
        }
        if (bins_.size() > most_) widen();
      }
    });
  }

  void add(const Histogram& other) {
    rebin(other.exponent_);
    add_bins(other.bins_, other.sums_);
  }

  void unite(Shards& ranks) {
    const std::vector<std::int64_t> exponents = ranks.concatenate<std::int64_t>(std::array<std::int64_t, 1>{exponent_});
    rebin(static_cast<int>(std::ranges::max(exponents)));
    const std::vector<double> bins = ranks.concatenate<double>(bins_);
    const std::vector<std::uint64_t> sums = ranks.concatenate<std::uint64_t>(sums_);
    clear();
    add_bins(bins, sums);
  }

  std::vector<double> optimum(std::size_t k) {
    if (!is_exact()) widen();
    std::vector<double> values = sorted_bins();
    std::vector<double> weights(values.size());
    const double half = is_exact() ? 0 : std::ldexp(0.5, exponent_);
    for (std::size_t i = 0; i < values.size(); ++i) {
      weights[i] = layout_->mass(reinterpret_cast<const std::int64_t*>(sums_of(values[i])));
      if (values[i] != 0) values[i] += std::copysign(half, values[i]);
    }
    return optimal_means(values, weights, k);
  }

 private:
  [[nodiscard]] std::vector<double> sorted_bins() const {
    std::vector<double> sorted = bins_;
    thread_local const hwy::Sorter sort;
    sort(sorted.data(), sorted.size(), hwy::SortAscending());
    return sorted;
  }

  void widen() {
    const std::vector<double> sorted = sorted_bins();
    const auto has_too_many = [&](int exponent) {
      std::size_t count = 1;
      for (std::size_t i = 1; i < sorted.size() && count <= wanted_; ++i)
        count += bin_of(sorted[i], exponent) != bin_of(sorted[i - 1], exponent) ? 1U : 0U;
      return count > wanted_;
    };
    int narrow = exponent_ - 1;
    int wide = top_exponent;
    while (narrow + 1 < wide) {
      const int middle = std::midpoint(narrow, wide);
      (has_too_many(middle) ? narrow : wide) = middle;
    }
    rebin(wide);
  }

  /// Does nothing unless the bins grow.
  void rebin(int exponent) {
    if (exponent <= exponent_) return;
    exponent_ = exponent;
    const std::vector<double> bins = bins_;
    const std::vector<std::uint64_t> sums = sums_;
    clear();
    for (std::size_t i = 0; i < bins.size(); ++i) add_bin(bins[i], &sums[i * layout_->stride()]);
  }

  void clear() {
    bins_.clear();
    sums_.clear();
    std::ranges::fill(slots_, 0);
  }

  void add_bin(double bin, const std::uint64_t* sums) {
    std::uint64_t* own = sums_of(bin);
    for (std::size_t limb = 0; limb < layout_->stride(); ++limb) own[limb] += sums[limb];
  }

  void add_bins(std::span<const double> bins, std::span<const std::uint64_t> sums) {
    for (std::size_t i = 0; i < bins.size(); ++i) {
      add_bin(bins[i], &sums[i * layout_->stride()]);
      if (bins_.size() > most_) widen();
    }
  }

  [[gnu::always_inline]] std::uint64_t* sums_of(double value) {
    const double bin = is_exact() ? value + 0.0 : bin_of(value, exponent_);
    const auto bits = static_cast<std::uint64_t>(bits_of(bin));
    std::size_t at = (bits ^ (bits >> 32)) * 0x9e3779b97f4a7c15 >> shift_;
    while (slots_[at] != 0 && bins_[slots_[at] - 1] != bin) at = (at + 1) & (slots_.size() - 1);
    if (slots_[at] == 0) {
      bins_.push_back(bin);
      for (std::size_t limb = 0; limb < layout_->stride(); ++limb) sums_.push_back(0);
      slots_[at] = static_cast<std::uint32_t>(bins_.size());
    }
    return &sums_[(slots_[at] - 1) * layout_->stride()];
  }

  const SumLayout* layout_;
  std::size_t most_;
  std::size_t wanted_;
  int exponent_ = finest_exponent;    ///< of the bins' width
  std::vector<std::uint32_t> slots_;  ///< a bin's place plus 1, or 0
  int shift_;
  std::vector<double> bins_;
  std::vector<std::uint64_t> sums_;
};

}  // namespace

std::vector<double> column_optimum(JobRows& rows, std::size_t k) {
  const TraceRange range("optimum");
  const std::size_t n = rows.shape().n;
  const SumLayout layout({}, rows.all_rows(), rows.weight_range());
  const std::span<const double> weights = rows.weights();
  const std::size_t wanted = std::clamp(128 * k, most_optimal_values / 8, most_optimal_values * 3 / 4);
  const Team team(rows.threads(), n, 16 * most_optimal_values);
  std::vector<Histogram> own;
  while (own.size() < team.parts) own.emplace_back(layout, std::min(rows.all_rows(), most_optimal_values), wanted);
  constexpr std::size_t stretch_rows = std::size_t{1} << 22;
  for (std::size_t done = 0; done < n; done += stretch_rows) {
    check_stop();
    const OwnedPoints stretch = rows.read(done, std::min(n - done, stretch_rows));
    for_slices(team, stretch.n, [&](std::size_t part, std::size_t first, std::size_t last) {
      own[part].add(rows_of(stretch, first, last - first), weights.subspan(weights.empty() ? 0 : done + first));
    });
  }
  Histogram& all = own.front();
  for (const Histogram& other : std::span(own).subspan(1)) all.add(other);
  if (rows.ranks() != nullptr) all.unite(*rows.ranks());
  return all.is_exact() || 8 * k <= wanted ? all.optimum(k) : std::vector<double>();
}

}  // namespace kmbench::engine

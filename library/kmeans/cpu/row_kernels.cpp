// RowKernels on the CPU.
#include "library/kmeans/row_kernels.hpp"

#include <array>
#include <cstring>
#include <mutex>

#include "library/core/contract.hpp"
#include "library/core/scan.hpp"
#include "library/core/scratch.hpp"
#include "library/core/simd.hpp"
#include "library/core/slices.hpp"
#include "library/core/unit_length.hpp"
#include "library/distance/filter.hpp"
#include "library/distance/transform.hpp"
#include "library/kmeans/cpu/radius_search.hpp"
#include "library/kmeans/cpu/strategies.hpp"
#include "library/kmeans/lowest_rows.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "library/kmeans/cpu/row_kernels.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "library/kmeans/cpu/interleaved-inl.hpp"
#include "library/kmeans/cpu/move_point-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace kmbench::engine::cpu::HWY_NAMESPACE {

/// Of so many rows from `first` on. Each is one chain of additions, so several take little longer than one.
template <std::size_t Count, class T>
HWY_INLINE void measure_in_order(const T* x, std::size_t d, const double* centres, const Labels& labels,
                                 std::size_t first, double* distances) {
  std::array<const double*, Count> own{};
  for (std::size_t r = 0; r < Count; ++r) own[r] = centres + labels.at(first + r) * d;
  std::array<double, Count> sums{};
  for (std::size_t c = 0; c < d; ++c) {
    for (std::size_t r = 0; r < Count; ++r) {
      const double difference = x[(first + r) * d + c] - own[r][c];
      sums[r] += difference * difference;
    }
  }
  std::ranges::copy(sums, distances + first);
}

void measure_slice(const Points& points, const double* centres, const Labels& labels, Adding adding, std::size_t first,
                   std::size_t last, double* distances) {
  const std::size_t d = points.d;
  points.visit([&](const auto* x) HWY_ATTR {
    if (adding == Adding::in_order) {
      for (; first + 4 <= last; first += 4) measure_in_order<4>(x, d, centres, labels, first, distances);
      for (; first < last; ++first) measure_in_order<1>(x, d, centres, labels, first, distances);
    }
    for (; first < last; ++first)
      distances[first] = interleaved_distance(x + first * d, centres + labels.at(first) * d, d);
  });
}

/// The order of the additions changes a sum of d squares by under d 2^-52 of itself. So only two that are that close
/// are added again, in the contract's order.
std::uint32_t nearest_of(const Points& points, std::size_t row, const double* centres,
                         std::span<const std::uint32_t> rivals) {
  const std::size_t d = points.d;
  return points.visit([&](const auto* x) HWY_ATTR {
    const auto in_order = [&](std::size_t j) HWY_ATTR {
      double sum = 0;
      for (std::size_t c = 0; c < d; ++c)
        sum += (x[row * d + c] - centres[j * d + c]) * (x[row * d + c] - centres[j * d + c]);
      return std::pair(sum, j);
    };
    std::uint32_t nearest = rivals.front();
    double least = interleaved_distance(x + row * d, centres + nearest * d, d);
    for (const std::uint32_t j : rivals.subspan(1)) {
      const double distance = interleaved_distance(x + row * d, centres + j * d, d);
      const bool is_close = std::abs(distance - least) <= (distance + least) * static_cast<double>(d) * 0x1p-51;
      if (is_close ? in_order(j) > in_order(nearest) : distance > least) continue;
      nearest = j;
      least = distance;
    }
    return nearest;
  });
}

/// Goes on with the inertia's chain of additions, over one row. While a sum stays below the next power of two, each
/// addition rounds its term to the same unit. So unless a term lies halfway, they can be rounded and added in any
/// order.
template <class T>
HWY_INLINE double add_row_in_order(double sum, const T* HWY_RESTRICT x, const double* HWY_RESTRICT centre,
                                   std::size_t d, double weight) {
  const auto term = [=](std::size_t c) HWY_ATTR { return weight * ((x[c] - centre[c]) * (x[c] - centre[c])); };
  if (d >= 16) {
    const double power = from_bits(bits_of(sum) & bits_of(HUGE_VAL));
    double total = 0;
    double worst = 0;
#pragma omp simd reduction(+ : total) reduction(max : worst)
    for (std::size_t c = 0; c < d; ++c) {
      const double rounded = (term(c) + power) - power;
      total += rounded;
      worst = std::max(worst, std::abs(term(c) - rounded));
    }
    if (worst < power * 0x1p-53 && sum + total < 2 * power) return sum + total;
  }
  for (std::size_t c = 0; c < d; ++c) sum += term(c);
  return sum;
}

double inertia_of_rows(const LabelledPiece& piece, const double* weights, std::size_t first, std::size_t last) {
  const std::size_t d = piece.points.d;
  return piece.points.visit([&](const auto* x) HWY_ATTR {
    double sum = 0;
    for (std::size_t i = first; i < last; ++i)
      sum = add_row_in_order(sum, x + i * d, piece.centres + piece.labels.at(i) * d, d,
                             weights != nullptr ? weights[i] : 1);
    return sum;
  });
}

/// Adds those of a range of rows that lie in a range of clusters.
void add_slice(const Points& points, const double* weights, const Labels& labels, const SumLayout& layout,
               std::pair<std::size_t, std::size_t> rows, std::pair<std::size_t, std::size_t> clusters,
               std::uint64_t* sums) {
  std::vector<double> rest(2 * points.d);
  points.visit([&](const auto* x) HWY_ATTR {
    for (std::size_t i = rows.first; i < rows.second; ++i) {
      if (const std::size_t j = labels.at(i); j >= clusters.first && j < clusters.second)
        move_row(x, weights, i, layout, nullptr, sums + j * layout.stride(), rest.data());
    }
  });
}

std::size_t scale_slice(const Points& points, std::size_t first, std::size_t last, void* to) {
  return points.visit([&]<class T>(const T* x) HWY_ATTR {
    for (std::size_t i = first; i < last; ++i) {
      if (!scale_to_unit_length(x + i * points.d, points.d, static_cast<Converter<T>*>(to) + i * points.d)) return i;
    }
    return points.n;
  });
}

}  // namespace kmbench::engine::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kmbench::engine::cpu {

HWY_EXPORT(measure_slice);
HWY_EXPORT(inertia_of_rows);
HWY_EXPORT(add_slice);
HWY_EXPORT(scale_slice);
HWY_EXPORT(nearest_of);

std::uint32_t nearest_among(const Job& job, std::size_t row, std::span<const std::uint32_t> rivals) {
  return HWY_DYNAMIC_DISPATCH(nearest_of)(job.points, row, job.state.centres, rivals);
}

namespace {

class HostKernels final : public RowKernels {
 public:
  explicit HostKernels(int threads) : RowKernels(Memory::host, threads) {}

  Buffer allocate(std::size_t bytes) override { return {scratch<std::byte>(bytes).release(), Free()}; }

  void clear(void* memory, std::size_t bytes) override {
    for_values(bytes, 0x100000, [&](std::size_t first, std::size_t last) {
      std::memset(static_cast<std::byte*>(memory) + first, 0, last - first);
    });
  }

  void copy(void* to, Memory /*to_memory*/, const void* from, Memory /*from_memory*/, std::size_t bytes) override {
    std::memcpy(to, from, bytes);
  }

  const int* compare(const void* one, const void* other, std::size_t bytes) override {
    differ_ = std::memcmp(one, other, bytes);
    return &differ_;
  }

  void gather(const Points& points, std::span<const std::size_t> rows, void* to) override {
    const std::size_t bytes = points.d * size_of(points.type);
    for_rows({nullptr, points.type, rows.size(), points.d}, [&](std::size_t first, std::size_t last) {
      for (std::size_t at = first; at < last; ++at) {
        std::memcpy(static_cast<std::byte*>(to) + at * bytes,
                    static_cast<const std::byte*>(points.data) + rows[at] * bytes, bytes);
      }
    });
  }

  std::vector<ColumnRange> scan(const Points& points) override { return scan_columns(points, threads()); }

  void widen(const Points& points, float* to) override {
    for_rows(points, [&](std::size_t first, std::size_t last) {
      points.visit([&](const auto* x) { std::copy(x + first * points.d, x + last * points.d, to + first * points.d); });
    });
  }

  std::size_t scale_rows(const Points& points, void* to) override {
    std::size_t zeros = points.n;
    std::mutex lock;
    for_rows(points, [&](std::size_t first, std::size_t last) {
      const std::size_t own = HWY_DYNAMIC_DISPATCH(scale_slice)(points, first, last, to);
      const std::scoped_lock held(lock);
      zeros = std::min(zeros, own);
    });
    return zeros;
  }

  void convert(const Labels& from, const Labels& to) override {
    for_values(from.n, 0x10000, [&](std::size_t first, std::size_t last) {
      from.visit([&](const auto* narrow) {
        to.visit([&](auto* wide) { std::copy(narrow + first, narrow + last, wide + first); });
      });
    });
  }

  std::vector<std::size_t> count(const Labels& labels, const double* weights, std::size_t k) override {
    return count_rows(labels, {weights, weights != nullptr ? labels.n : 0}, k, threads());
  }

  void measure(const LabelledPiece& piece, Adding adding, double* distances) override {
    for_rows(piece.points, [&](std::size_t first, std::size_t last) {
      HWY_DYNAMIC_DISPATCH(measure_slice)(piece.points, piece.centres, piece.labels, adding, first, last, distances);
    });
  }

  WideSum total(const double* values, const double* weights, std::size_t n) override {
    WideSum sum;
    std::mutex lock;
    for_values(n, 0x4000, [&](std::size_t first, std::size_t last) {
      WideSum own;
      for (std::size_t i = first; i < last; ++i) own.add(weights != nullptr ? weights[i] * values[i] : values[i]);
      const std::scoped_lock held(lock);
      sum.add(own);
    });
    return sum;
  }

  std::vector<double> inertia(const LabelledPiece& piece, const double* weights) override {
    const std::size_t n = piece.points.n;
    std::vector<double> blocks((n + inertia_block - 1) / inertia_block);
    const Team team(threads(), std::min(blocks.size(), n * piece.points.d / 0x8000), 1);
    for_pieces(team, blocks.size(), [&](std::size_t /*part*/, std::size_t b) {
      blocks[b] = HWY_DYNAMIC_DISPATCH(inertia_of_rows)(piece, weights, b * inertia_block,
                                                        std::min(n, (b + 1) * inertia_block));
    });
    return blocks;
  }

  bool transform(const Points& points, const DistanceTable& table, void* distances) override {
    return cpu::transform(points, table, distances, threads());
  }

  /// Each thread takes some rows and has sums of its own, or if those would be large, takes some clusters.
  void add_to_sums(const LabelledPiece& piece, const double* weights, std::size_t k, const SumLayout& layout,
                   std::uint64_t* sums) override {
    const Points& points = piece.points;
    const Labels& labels = piece.labels;
    const std::size_t size = k * layout.stride();
    if (k > static_cast<std::size_t>(threads()) && size > 0x10000) {
      return for_slices(Team(threads()), k, [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
        HWY_DYNAMIC_DISPATCH(add_slice)(points, weights, labels, layout, {0, points.n}, {first, last}, sums);
      });
    }
    std::mutex lock;
    for_rows(points, [&](std::size_t first, std::size_t last) {
      std::vector<std::uint64_t> own(size);
      HWY_DYNAMIC_DISPATCH(add_slice)(points, weights, labels, layout, {first, last}, {0, k}, own.data());
      const std::scoped_lock held(lock);
      std::transform(own.begin(), own.end(), sums, sums, std::plus());
    });
  }

  void change_sums(std::uint64_t* sums, std::span<const SumChange> changes) override {
    for (const SumChange& change : changes) sums[change.at] += change.amount;
  }

  void move_centres(const Update& update) override {
    const RoundState& state = update.state;
    if (update.stops_for_empty && !empty_clusters(state.shape, state.sums, update.k).empty()) {
      state.progress->next = Next::relocation;
      return;
    }
    for_slices(Team(threads(), update.k * state.shape.d, 1024), update.k,
               [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
                 for (std::size_t j = first; j < last; ++j) state.moves[j] = update.move(j, Alone());
               });
    const bool moved = std::any_of(state.moves, state.moves + update.k, has_moved);
    update.rules.close(*state.progress, {state.moves, update.k, moved, 0, update.none_to_take});
  }

  std::vector<std::size_t> empty_clusters(const SumShape& shape, const std::uint64_t* sums, std::size_t k) override {
    std::vector<std::size_t> empty;
    for (std::size_t j = 0; j < k; ++j) {
      if (shape.mass(reinterpret_cast<const std::int64_t*>(sums + j * shape.stride())) == 0) empty.push_back(j);
    }
    return empty;
  }

  std::vector<KeyedRow> farthest(const LabelledPiece& piece, const double* weights, const Rules& rules,
                                 std::size_t count) override {
    const std::size_t d = piece.points.d;
    const auto distances = scratch<double>(piece.points.n);
    measure(piece, Adding::in_order, distances.get());
    const auto weight = [=](std::size_t i) { return weights != nullptr ? weights[i] : 1; };
    piece.points.visit([&](const auto* x) {
      for_values(piece.points.n, 0x4000, [&](std::size_t first, std::size_t last) {
        for (std::size_t i = first; i < last; ++i) {
          if (!rules.may_take(x + i * d, piece.centres + piece.labels.at(i) * d, d, weight(i), distances[i]))
            distances[i] = -HUGE_VAL;
        }
      });
    });
    LowestRows lowest(count, threads());
    lowest.offer(
        piece.points.n, [all = distances.get()](std::size_t i) { return -all[i]; },
        [&](std::size_t i, double key) -> KeyedRow { return {key, i, piece.labels.at(i), weight(i), -key}; });
    return std::move(lowest).finish(nullptr);
  }

  std::unique_ptr<RadiusSearch> search_in(const Points& table, std::span<const ColumnRange> columns) override {
    return radius_search(table, columns, threads());
  }

 private:
  template <class Body>
  void for_rows(const Points& points, const Body& body) const {
    for_row_slices(Team(threads(), points.n * (points.d + 4), 0x8000), points.n, points.d,
                   [&](std::size_t /*part*/, std::size_t first, std::size_t last) { body(first, last); });
  }

  template <class Body>
  void for_values(std::size_t n, std::size_t grain, const Body& body) const {
    for_row_slices(Team(threads(), n, grain), n, 1,
                   [&](std::size_t /*part*/, std::size_t first, std::size_t last) { body(first, last); });
  }

  int differ_ = 0;
};

}  // namespace

std::unique_ptr<RowKernels> row_kernels(int threads) { return std::make_unique<HostKernels>(threads); }

}  // namespace kmbench::engine::cpu
#endif

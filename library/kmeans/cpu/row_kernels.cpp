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
#include "library/kmeans/cpu/radius_search.hpp"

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
  points.visit_any([&](const auto* x) HWY_ATTR {
    if (adding == Adding::in_order) {
      for (; first + 4 <= last; first += 4) measure_in_order<4>(x, d, centres, labels, first, distances);
      for (; first < last; ++first) measure_in_order<1>(x, d, centres, labels, first, distances);
    }
    for (; first < last; ++first)
      distances[first] = interleaved_distance(x + first * d, centres + labels.at(first) * d, d);
  });
}

/// Adds those of a range of rows that lie in a range of clusters.
void add_slice(const Points& points, const double* weights, const Labels& labels, const SumLayout& layout,
               std::pair<std::size_t, std::size_t> rows, std::pair<std::size_t, std::size_t> clusters,
               std::uint64_t* sums) {
  std::vector<double> rest(2 * points.d);
  points.visit_any([&](const auto* x) HWY_ATTR {
    for (std::size_t i = rows.first; i < rows.second; ++i) {
      if (const std::size_t j = labels.at(i); j >= clusters.first && j < clusters.second)
        move_row(x, weights, i, layout, nullptr, sums + j * layout.stride(), rest.data());
    }
  });
}

std::size_t scale_slice(const Points& points, std::size_t first, std::size_t last, void* to) {
  return points.visit_any([&]<class T>(const T* x) HWY_ATTR {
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
HWY_EXPORT(add_slice);
HWY_EXPORT(scale_slice);

namespace {

class HostKernels final : public RowKernels {
 public:
  explicit HostKernels(int threads) : threads_(threads) {}

  Buffer allocate(std::size_t bytes) override { return {scratch<std::byte>(bytes).release(), Free()}; }

  Buffer zeros(std::size_t bytes) override {
    Buffer memory = allocate(bytes);
    std::memset(memory.get(), 0, bytes);
    return memory;
  }

  SharedInput share(const void* host, std::size_t /*bytes*/) override { return {SharedInput(), host}; }

  void download(void* host, const void* from, std::size_t bytes) override { std::memcpy(host, from, bytes); }

  void gather(const Points& points, std::span<const std::size_t> rows, void* to) override {
    const std::size_t bytes = points.d * size_of(points.type);
    for_rows({nullptr, points.type, rows.size(), points.d}, [&](std::size_t first, std::size_t last) {
      for (std::size_t at = first; at < last; ++at) {
        std::memcpy(static_cast<std::byte*>(to) + at * bytes,
                    static_cast<const std::byte*>(points.data) + rows[at] * bytes, bytes);
      }
    });
  }

  std::vector<ColumnRange> scan(const Points& points) override { return scan_columns(points, threads_); }

  void widen(const Points& points, float* to) override {
    for_rows(points, [&](std::size_t first, std::size_t last) {
      points.visit_any(
          [&](const auto* x) { std::copy(x + first * points.d, x + last * points.d, to + first * points.d); });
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

  void measure(const Points& points, const double* centres, const Labels& labels, Adding adding,
               std::span<double> distances) override {
    for_rows(points, [&](std::size_t first, std::size_t last) {
      HWY_DYNAMIC_DISPATCH(measure_slice)(points, centres, labels, adding, first, last, distances.data());
    });
  }

  /// Each thread takes some rows and has sums of its own, or if those would be large, takes some clusters.
  void add_to_sums(const Points& points, const double* weights, const Labels& labels, std::size_t k,
                   const SumLayout& layout, std::uint64_t* sums) override {
    const std::size_t size = k * layout.stride();
    if (k > static_cast<std::size_t>(threads_) && size > 0x10000) {
      return for_slices(Team(threads_), k, [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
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

  std::vector<double> inertia(const Points& points, const double* weights, const double* centres, std::size_t k,
                              const Labels& labels) override {
    return inertia_of_blocks(points, weights, {centres, k * points.d}, labels, threads_);
  }

  std::unique_ptr<RadiusSearch> search_in(const Points& table, std::span<const ColumnRange> columns) override {
    return radius_search(table, columns, threads_);
  }

 private:
  template <class Body>
  void for_rows(const Points& points, const Body& body) const {
    for_row_slices(Team(threads_, points.n * (points.d + 4), 0x8000), points.n, points.d,
                   [&](std::size_t /*part*/, std::size_t first, std::size_t last) { body(first, last); });
  }

  int threads_;
};

}  // namespace

std::unique_ptr<RowKernels> row_kernels(int threads) { return std::make_unique<HostKernels>(threads); }

}  // namespace kmbench::engine::cpu
#endif

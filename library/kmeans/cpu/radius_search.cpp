// RadiusSearch on the CPU: the int8 scorer marks the pairs that may be near enough, and those are measured.
#include "library/kmeans/cpu/radius_search.hpp"

#include <bit>
#include <numeric>
#include <optional>

#include "library/core/simd.hpp"
#include "library/core/slices.hpp"
#include "library/distance/int8_scorer.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "library/kmeans/cpu/radius_search.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "library/kmeans/cpu/interleaved-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace kmbench::engine::cpu::HWY_NAMESPACE {

/// `words` has a bit for each of the rows and candidates. With none, every pair is measured.
void measure_marked(const Points& table, std::span<const std::uint32_t> rows, std::span<const std::uint32_t> candidates,
                    const std::uint32_t* words, const double* limits, std::vector<Nearer>& found) {
  const std::size_t d = table.d;
  table.visit([&](const auto* x) HWY_ATTR {
    for (const std::uint32_t row : rows) {
      for (std::uint32_t first = 0; first < candidates.size(); first += group_centres) {
        const std::size_t count = std::min(group_centres, candidates.size() - first);
        std::uint32_t bits = (words != nullptr ? *words++ : ~0U) & ~0U >> (group_centres - count);
        for (; bits != 0; bits &= bits - 1) {
          const std::uint32_t c = first + static_cast<std::uint32_t>(std::countr_zero(bits));
          const double distance = interleaved_distance(x + row * d, x + candidates[c] * d, d);
          if (distance < limits[row]) found.push_back({row, c, distance});
        }
      }
    }
  });
}

}  // namespace kmbench::engine::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kmbench::engine::cpu {

HWY_EXPORT(measure_marked);

namespace {

class HostSearch final : public RadiusSearch {
 public:
  HostSearch(const Points& table, std::span<const ColumnRange> columns, int threads)
      : table_(table), columns_(columns), team_(threads, table.n * (table.d + 16), 0x8000), found_(team_.parts) {}

  std::vector<Nearer> find(std::span<const std::uint32_t> candidates, std::span<const double> limits) override {
    // A product takes a whole group of candidates and a whole block of columns, and has to gather its rows.
    const bool filters = candidates.size() * (table_.d + 8) > 96 && table_.d <= int8::most_columns;
    if (filters) pack(candidates);
    const std::size_t step = filters ? scorers_.front().batch_size() : 1024;
    for_pieces(team_, (table_.n + step - 1) / step, [&](std::size_t part, std::size_t piece) {
      std::vector<std::uint32_t> rows(std::min(step, table_.n - piece * step));
      std::iota(rows.begin(), rows.end(), static_cast<std::uint32_t>(piece * step));
      const std::uint32_t* words = filters ? mark(scorers_[part], rows, limits) : nullptr;
      HWY_DYNAMIC_DISPATCH(measure_marked)(table_, rows, candidates, words, limits.data(), found_[part]);
    });
    std::vector<Nearer> all;
    for (Found& own : found_) {
      all.insert(all.end(), own.begin(), own.end());
      own.clear();
    }
    return all;
  }

 private:
  struct alignas(64) Found : std::vector<Nearer> {};

  void pack(std::span<const std::uint32_t> candidates) {
    if (!points_) {
      points_ = std::make_unique<Int8Points>(table_, columns_, static_cast<int>(team_.parts));
      scorers_.reserve(team_.parts);
      while (scorers_.size() < team_.parts) scorers_.emplace_back(*points_, int8::Keys());
    }
    packed_ = Int8Centres(candidates.size(), points_->width);
    bound_ = points_->first_bound();
    std::vector<float> shifted(points_->width);
    std::vector<float> room(points_->width);
    for (std::size_t c = 0; c < candidates.size(); ++c) {
      points_->shift(candidates[c], shifted.data());
      bound_.residual_steps = std::max(bound_.residual_steps, packed_.pack(c, shifted.data(), *points_, room.data()));
    }
  }

  const std::uint32_t* mark(Int8Scorer& scorer, std::span<const std::uint32_t> rows, std::span<const double> limits) {
    std::vector<float> radii(rows.size());
    for (std::size_t p = 0; p < rows.size(); ++p) radii[p] = int8::radius_of(limits[rows[p]], points_->scale);
    return scorer.candidates(rows, radii, packed_, bound_).data();
  }

  Points table_;
  std::span<const ColumnRange> columns_;
  Team team_;
  std::vector<Found> found_;
  std::unique_ptr<Int8Points> points_;
  std::vector<Int8Scorer> scorers_;
  Int8Centres packed_{0, 0};
  int8::Bound bound_;
};

/// A few long rows are each drawn many times, and cost more to pack than to compare. So every pair is measured once.
class AllPairs final : public RadiusSearch {
 public:
  AllPairs(const Points& table, int threads) : found_(table.n) {
    std::vector<std::uint32_t> rows(table.n);
    std::iota(rows.begin(), rows.end(), 0);
    const std::vector<double> limits(table.n, HUGE_VAL);
    for_pieces(Team(threads), table.n, [&](std::size_t /*part*/, std::size_t row) {
      HWY_DYNAMIC_DISPATCH(measure_marked)(table, {&rows[row], 1}, std::span(rows).first(row), nullptr, limits.data(),
                                           found_[row]);
    });
  }

  std::vector<Nearer> find(std::span<const std::uint32_t> candidates, std::span<const double> limits) override {
    std::vector<Nearer> all;
    for (std::uint32_t row = 0; row < found_.size(); ++row) {
      for (std::uint32_t c = 0; c < candidates.size(); ++c) {
        const auto [earlier, later] = std::minmax(row, candidates[c]);
        const double distance = earlier == later ? 0 : found_[later][earlier].distance;
        if (distance < limits[row]) all.push_back({row, c, distance});
      }
    }
    return all;
  }

 private:
  std::vector<std::vector<Nearer>> found_;  ///< for each row, all those before it
};

}  // namespace

std::unique_ptr<RadiusSearch> radius_search(const Points& table, std::span<const ColumnRange> columns, int threads) {
  if (table.n <= 192 && table.d >= 1024) return std::make_unique<AllPairs>(table, threads);
  return std::make_unique<HostSearch>(table, columns, threads);
}

}  // namespace kmbench::engine::cpu
#endif

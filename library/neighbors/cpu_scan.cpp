// For so few queries that no index would repay its build. Each block of points is read once, and its squared distances
// from all the queries are added in any order, in float32 if that holds the values. Such a sum of d squares is within
// d + 2 roundings of the true one, and of what underflows. The contract's formula then measures the few that may win.
#include "library/core/simd.hpp"
#include "library/neighbors/cpu.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "library/neighbors/cpu_scan.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace kmbench::engine::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

/// One thread's pass over some of the points.
template <class Real>
class Scan {
  using Tag = hn::CappedTag<Real, 8>;
  static constexpr std::size_t lanes = hn::MaxLanes(Tag());
  static constexpr std::size_t together = 4;      ///< rows, or vectors of them
  static constexpr std::size_t most_at_once = 2;  ///< queries

 public:
  Scan(const Points& points, const SearchRequest& request, std::size_t first_query, std::span<Best> best)
      : points_(points),
        d_(points.d),
        by_columns_(d_ < 24 || (d_ < 64 && best.size() > 4)),
        block_(by_columns_ ? 128 : std::clamp<std::size_t>(8192 / d_ / 8, 2, 16) * 8),
        own_first_(request.is_own ? first_query : points.n),
        best_(best),
        rough_(most_at_once * block_) {
    request.queries.visit(
        [&](const auto* x) { queries_.assign(x + first_query * d_, x + (first_query + best.size()) * d_); });
  }

  void pass_over(std::size_t first, std::size_t last) {
    for (; first < last; first += block_) {
      const std::size_t count = std::min(block_, last - first);
      const Real* values = points_.visit([&](const auto* x) HWY_ATTR { return load(x + first * d_, count); });
      std::size_t q = 0;
      for (; q + most_at_once <= best_.size(); q += most_at_once) compare<most_at_once>(values, q, first, count);
      for (; q < best_.size(); ++q) compare<1>(values, q, first, count);
    }
  }

 private:
  using Vector = hn::Vec<Tag>;

  template <std::size_t Queries>
  HWY_NOINLINE void compare(const Real* values, std::size_t q, std::size_t first, std::size_t count) {
    by_columns_ ? measure_columns<Queries>(values, &queries_[q * d_])
                : measure_rows<Queries>(values, &queries_[q * d_]);
    for (std::size_t own = 0; own < Queries; ++own) offer(&rough_[own * block_], q + own, first, count);
  }

  /// Adds the square of each query's gap from each row.
  template <std::size_t Queries, class Query, class Row>
  HWY_INLINE static void add_squares(std::array<Vector, Queries * together>& sums, const Query& query, const Row& row) {
#pragma GCC unroll 4
    for (std::size_t r = 0; r < together; ++r) {
      const Vector own = row(r);
#pragma GCC unroll 2
      for (std::size_t q = 0; q < Queries; ++q) {
        const Vector gap = hn::Sub(own, query(q));
        sums[q * together + r] = hn::MulAdd(gap, gap, sums[q * together + r]);
      }
    }
  }

  /// A whole block, of which the rows past `count` may hold anything.
  template <class T>
  HWY_INLINE const Real* load(const T* HWY_RESTRICT rows, std::size_t count) {
    if constexpr (std::is_same_v<T, Real>) {
      if (!by_columns_ && count == block_) return rows;
    }
    copy_.resize(block_ * d_);
    Real* HWY_RESTRICT copy = copy_.data();
    if (!by_columns_) std::transform(rows, rows + count * d_, copy, [](T value) { return static_cast<Real>(value); });
    for (std::size_t c = 0; c < d_ && by_columns_; ++c) {
      for (std::size_t i = 0; i < count; ++i) copy[c * block_ + i] = static_cast<Real>(rows[i * d_ + c]);
    }
    return copy;
  }

  template <std::size_t Queries>
  HWY_INLINE void measure_columns(const Real* columns, const Real* queries) {
    const std::size_t d = d_;
    const std::size_t block = block_;
    for (std::size_t i = 0; i < block; i += together * lanes) {
      std::array<Vector, Queries * together> sums;  // NOLINT(*-member-init)
      for (Vector& sum : sums) sum = hn::Zero(Tag());
      for (std::size_t c = 0; c < d; ++c) {
        add_squares<Queries>(
            sums, [&](std::size_t q) HWY_ATTR { return hn::Set(Tag(), queries[q * d + c]); },
            [&](std::size_t r) HWY_ATTR { return hn::LoadU(Tag(), columns + c * block + i + r * lanes); });
      }
#pragma GCC unroll 8
      for (std::size_t at = 0; at < sums.size(); ++at)
        hn::StoreU(sums[at], Tag(), &rough_[at / together * block + i + at % together * lanes]);
    }
  }

  template <std::size_t Queries>
  HWY_INLINE void measure_rows(const Real* rows, const Real* queries) {
    const std::size_t d = d_;
    for (std::size_t i = 0; i < block_; i += together) {
      std::array<Vector, Queries * together> sums;  // NOLINT(*-member-init)
      for (Vector& sum : sums) sum = hn::Zero(Tag());
      // Any odd columns come first, from a vector that overlaps the others.
      if (d % lanes != 0) {
        const auto last = [&](const Real* row) HWY_ATTR {
          return hn::IfThenZeroElse(hn::FirstN(Tag(), lanes - d % lanes), hn::LoadU(Tag(), row + d - lanes));
        };
        add_squares<Queries>(
            sums, [&](std::size_t q) HWY_ATTR { return last(queries + q * d); },
            [&](std::size_t r) HWY_ATTR { return last(rows + (i + r) * d); });
      }
      for (std::size_t c = 0; c + lanes <= d; c += lanes) {
        add_squares<Queries>(
            sums, [&](std::size_t q) HWY_ATTR { return hn::LoadU(Tag(), queries + q * d + c); },
            [&](std::size_t r) HWY_ATTR { return hn::LoadU(Tag(), rows + (i + r) * d + c); });
      }
#pragma GCC unroll 8
      for (std::size_t at = 0; at < sums.size(); ++at)
        rough_[at / together * block_ + i + at % together] = hn::GetLane(hn::SumOfLanes(Tag(), sums[at]));
    }
  }

  [[nodiscard]] Real limit_for(const Best& best) const {
    using Limits = std::numeric_limits<Real>;
    const auto count = static_cast<double>(d_ + 8);
    const double limit = best.worst().squared * (1 + 2 * count * Limits::epsilon()) + count * Limits::min();
    return limit < Limits::max() ? static_cast<Real>(limit) : Limits::infinity();
  }

  HWY_INLINE void offer(const Real* rough, std::size_t q, std::size_t first, std::size_t count) {
    Best& best = best_[q];
    Real limit = limit_for(best);
    for (std::size_t at = 0; at < count; at += lanes) {
      if (hn::AllFalse(Tag(), hn::Le(hn::LoadU(Tag(), rough + at), hn::Set(Tag(), limit)))) continue;
      for (std::size_t i = at; i < std::min(at + lanes, count); ++i) {
        const auto row = static_cast<std::uint32_t>(first + i);
        if (rough[i] > limit || row == own_first_ + q || !(Neighbour{0, row} < best.worst())) continue;
        best.offer({exact(&queries_[q * d_], row), row});
        limit = limit_for(best);
      }
    }
  }

  [[nodiscard]] HWY_NOINLINE double exact(const Real* query, std::size_t row) const {
    return points_.visit([&](const auto* x) {
      double sum = 0;
      for (std::size_t c = 0; c < d_; ++c) {
        const double difference = static_cast<double>(query[c]) - static_cast<double>(x[row * d_ + c]);
        sum += difference * difference;
      }
      return sum;
    });
  }

  Points points_;
  std::size_t d_;
  bool by_columns_;
  std::size_t block_;
  std::size_t own_first_;  ///< the row that the first query is, or else one past them all
  std::span<Best> best_;
  std::vector<Real> queries_;
  std::vector<Real> copy_;
  std::vector<Real> rough_;
};

void scan_share(const Points& points, std::size_t first, std::size_t last, const SearchRequest& request,
                std::size_t first_query, std::span<Best> best) {
  const auto pass = [&](auto scan) HWY_ATTR {
    for_checked_rows(first, last, points.d * best.size(),
                     [&](std::size_t from, std::size_t to) HWY_ATTR { scan.pass_over(from, to); });
  };
  if (points.type == Element::float64 || request.queries.type == Element::float64 || points.d > 0x100000) {
    pass(Scan<double>(points, request, first_query, best));
  } else {
    pass(Scan<float>(points, request, first_query, best));
  }
}

}  // namespace kmbench::engine::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kmbench::engine::cpu {

HWY_EXPORT(scan_share);

void scan_points(const Points& points, const SearchRequest& request, int threads) {
  for (std::size_t done = 0; done < request.queries.n; done += most_scanning_queries) {
    const std::size_t count = std::min(most_scanning_queries, request.queries.n - done);
    const Team team(threads, points.n * (points.d + 4) * (count + 2), 500'000);
    std::vector<std::vector<Best>> found(team.parts, std::vector(count, Best(request.k, request.most_squared)));
    for_slices(team, points.n, [&](std::size_t part, std::size_t first, std::size_t last) {
      HWY_DYNAMIC_DISPATCH(scan_share)(points, first, last, request, done, found[part]);
    });
    for (std::size_t q = 0; q < count; ++q) {
      for (std::size_t part = 1; part < team.parts; ++part) found[0][q].take_from(found[part][q]);
      found[0][q].write(request, done + q);
    }
  }
}

}  // namespace kmbench::engine::cpu
#endif

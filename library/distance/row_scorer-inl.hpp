// The CPU's scorer for few centres and many columns. There a round is bound by memory, and turning the points into a
// tile would cost more than the product. So the vectors run along each point's own row, and the next rows are fetched
// meanwhile. Highway compiles this once for each instruction set.
//
// The bound is filter.hpp's, whose d counts the roundings that a term of a dot product can meet. Here each lane adds
// its own terms, and then the lanes are added, so a term meets at most d / lanes + lanes + 1.
#if defined(KMBENCH_ROW_SCORER_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef KMBENCH_ROW_SCORER_INL
#undef KMBENCH_ROW_SCORER_INL
#else
#define KMBENCH_ROW_SCORER_INL
#endif

#include "library/core/load_values-inl.hpp"
#include "library/distance/tile_scorer-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace kmbench::engine::cpu::HWY_NAMESPACE {

/// Each product ends by adding its lanes, which short rows do not repay.
inline bool suits_rows(std::size_t k, const FilterFrame& frame) {
  const std::size_t d = frame.offsets.size();
  return frame.kept.size() == d && d >= std::max<std::size_t>(k, 16) * std::max<std::size_t>(lanes, 8);
}

inline FilterFrame frame_for_rows(FilterFrame frame) {
  frame.bound.gamma = FilterBound::gamma_for(frame.offsets.size() / lanes + lanes + 1);
  return frame;
}

/// `to_frame`, for a vector of values.
template <class T, class Real>
HWY_INLINE Vector in_frame(const T* values, Real scale, const Real* offsets) {
  if constexpr (std::is_same_v<T, double>) {
    std::array<float, lanes> converted;  // NOLINT(*-member-init)
#pragma GCC unroll 1                     // or it is unrolled before it can be vectorised
    for (std::size_t c = 0; c < lanes; ++c) converted[c] = clamp::clamped(to_frame(values[c], scale, offsets[c]));
    return hn::LoadU(Floats(), converted.data());
  } else {
    // Whichever of its operands the clamp returns for a NaN, the point is not trusted.
    const Vector framed = hn::Sub(hn::Mul(load_values(Floats(), values), splat(scale)), hn::LoadU(Floats(), offsets));
    return hn::Min(hn::Max(framed, splat(-clamp::limit)), splat(clamp::limit));
  }
}

template <class T>
using RowGroup = std::array<const T*, vectors>;

/// Writes a vector of each row in turn, and each row's q. A last part of a vector holds the last `lanes` columns, with
/// zeros for those that the one before has.
template <class T>
HWY_NOINLINE void convert_rows(const RowGroup<T> points, const ScoreTable& table, const TileScratch& own, float* q) {
  using Real = Converter<T>;
  const std::size_t d = table.d;
  const auto scale = static_cast<Real>(table.frame.scale);
  const Real* HWY_RESTRICT offsets = own.offsets_in<Real>(table);
  std::array<Vector, vectors> squares{splat(0), splat(0), splat(0)};
  float* to = own.tile.get();
  const auto convert = [&](std::size_t c, std::size_t repeated) HWY_ATTR {
#pragma GCC unroll 3
    for (std::size_t r = 0; r < vectors; ++r, to += lanes) {
      const Vector x = hn::IfThenZeroElse(hn::FirstN(Floats(), repeated), in_frame(points[r] + c, scale, offsets + c));
      hn::Store(x, Floats(), to);
      squares[r] = hn::MulAdd(x, x, squares[r]);
    }
  };
  for (std::size_t c = 0; c + lanes <= d; c += lanes) convert(c, 0);
  if (d % lanes != 0) convert(d - lanes, lanes - d % lanes);
  for (std::size_t r = 0; r < vectors; ++r) q[r] = hn::GetLane(hn::SumOfLanes(Floats(), squares[r]));
}

/// Writes the scores of the converted rows, and fetches those at `later`, which have so many bytes.
inline HWY_NOINLINE void multiply_rows(const float* HWY_RESTRICT rows, const ScoreTable& table,
                                       const RowGroup<void> later, std::size_t bytes, float* HWY_RESTRICT scores) {
  const std::size_t d = table.d;
  const std::size_t stride = bytes / ((table.k + group - 1) / group * (d / lanes));
  std::size_t fetched = 0;
  for (std::size_t j = 0; j < table.k; j += group) {
    const float* HWY_RESTRICT scorers = table.scorer(j);
    std::array<Vector, group * vectors> sums;  // NOLINT(*-member-init): set just below
    sums.fill(splat(0));
    const auto add = [&](const float* x, const float* weights) HWY_ATTR {
      const std::array values{hn::Load(Floats(), x), hn::Load(Floats(), x + lanes), hn::Load(Floats(), x + 2 * lanes)};
#pragma GCC unroll 12
      for (std::size_t at = 0; at < sums.size(); ++at)
        sums[at] = hn::MulAdd(values[at % vectors], hn::LoadU(Floats(), weights + at / vectors * (d + 1)), sums[at]);
    };
    const float* x = rows;
    for (std::size_t c = 0; c + lanes <= d; c += lanes, x += tile_points, fetched += stride) {
      for (const void* row : later) __builtin_prefetch(static_cast<const std::byte*>(row) + fetched);
      add(x, scorers + 1 + c);
    }
    if (d % lanes != 0) add(x, scorers + 1 + d - lanes);
#pragma GCC unroll 12
    for (std::size_t at = 0; at < sums.size(); ++at) {
      scores[(j + at / vectors) * tile_points + at % vectors] =
          scorers[at / vectors * (d + 1)] + hn::GetLane(hn::SumOfLanes(Floats(), sums[at]));
    }
  }
}

/// What `gather` and `score_tile` do, for a table with `frame_for_rows`.
template <class T>
void score_rows(const T* x, std::span<const std::uint32_t> active, const ScoreTable& table, TileScratch& own,
                TileRanks& out) {
  const auto row = [&](std::size_t p) { return x + active[std::min(p, active.size() - 1)] * table.d; };
  out.q.fill(0);
  for (std::size_t p = 0; p < std::min(tile_points, active.size()); p += vectors) {
    convert_rows<T>({row(p), row(p + 1), row(p + 2)}, table, own, &out.q[p]);
    multiply_rows(own.tile.get(), table, {row(p + 3), row(p + 4), row(p + 5)}, table.d * sizeof(T), &own.scores[p]);
  }
  Tops tops{empty_top_two(), empty_top_two(), empty_top_two()};
  rank_scores(own.scores.get(), table.k, tops);
  for (std::size_t v = 0; v < vectors; ++v)
    out.store(v, tops[v], hn::Load(Floats(), &out.q[v * lanes]), table.frame.bound);
}

}  // namespace kmbench::engine::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

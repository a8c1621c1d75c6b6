// The CPU's scorer for any d. Points are gathered into a column-major float32 tile, and scored against all centres as a
// register-blocked matrix product. The bound is filter.hpp's. Highway compiles this once for each instruction set.
#if defined(KMBENCH_TILE_SCORER_INL) == defined(HWY_TARGET_TOGGLE)
#ifdef KMBENCH_TILE_SCORER_INL
#undef KMBENCH_TILE_SCORER_INL
#else
#define KMBENCH_TILE_SCORER_INL
#endif

#include <array>

#include "library/core/scratch.hpp"
#include "library/distance/clamp.hpp"
#include "library/distance/score_table.hpp"
#include "library/distance/top_two-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace kmbench::engine::cpu::HWY_NAMESPACE {

/// Three vectors of points by four centres make twelve chains of multiply-adds, which fill AVX2's registers.
inline constexpr std::size_t vectors = 3;
inline constexpr std::size_t group = ScoreTable::centre_multiple;
inline constexpr std::size_t tile_points = vectors * lanes;

/// One thread's arrays.
struct TileScratch {
  Scratch<float> tile;    ///< [column][point]
  Scratch<float> scores;  ///< [centre][point]
  std::vector<float> rows;
  std::vector<float> offsets;
  std::vector<std::uint32_t> rivals;

  TileScratch(std::size_t k, const FilterFrame& frame)
      : tile(scratch<float>((frame.offsets.size() + 4) * (tile_points + 4))),
        scores(scratch<float>((k + group) * tile_points)),
        rows(4 * (frame.offsets.size() + 4)),
        offsets(frame.offsets.begin(), frame.offsets.end()),
        rivals(k + 1) {
    std::fill_n(scores.get(), (k + group) * tile_points, 0);
  }

  template <class Real>
  [[nodiscard]] const Real* offsets_in(const ScoreTable& table) const {
    if constexpr (std::is_same_v<Real, double>) {
      return table.frame.offsets.data();
    } else {
      return offsets.data();
    }
  }
};

/// Turns four rows of `pitch` values into four neighbouring points of the tile.
HWY_INLINE void transpose(const float* HWY_RESTRICT rows, std::size_t d, std::size_t pitch, float* HWY_RESTRICT tile) {
#if HWY_TARGET == HWY_SCALAR
  for (std::size_t c = 0; c < d; ++c) {
    for (std::size_t p = 0; p < tile_points; ++p) tile[c * tile_points + p] = rows[p * pitch + c];
  }
#else
  const hn::FixedTag<float, 4> quad;
  for (std::size_t c = 0; c < d; c += 4) {
    const auto r0 = hn::LoadU(quad, rows + c);
    const auto r1 = hn::LoadU(quad, rows + pitch + c);
    const auto r2 = hn::LoadU(quad, rows + 2 * pitch + c);
    const auto r3 = hn::LoadU(quad, rows + 3 * pitch + c);
    const auto low02 = hn::InterleaveLower(quad, r0, r2);
    const auto low13 = hn::InterleaveLower(quad, r1, r3);
    const auto high02 = hn::InterleaveUpper(quad, r0, r2);
    const auto high13 = hn::InterleaveUpper(quad, r1, r3);
    hn::Store(hn::InterleaveLower(quad, low02, low13), quad, tile + c * tile_points);
    hn::Store(hn::InterleaveUpper(quad, low02, low13), quad, tile + (c + 1) * tile_points);
    hn::Store(hn::InterleaveLower(quad, high02, high13), quad, tile + (c + 2) * tile_points);
    hn::Store(hn::InterleaveUpper(quad, high02, high13), quad, tile + (c + 3) * tile_points);
  }
#endif
}

/// Fills the tile with the first of `active`, and asks the memory for the next tile's.
template <class T>
void gather(const T* x, std::span<const std::uint32_t> active, const ScoreTable& table, TileScratch& own) {
  using Real = Converter<T>;
  const std::size_t d = table.d;
  const auto scale = static_cast<Real>(table.frame.scale);
  const Real* HWY_RESTRICT offsets = own.offsets_in<Real>(table);
  const std::span<const std::uint32_t> kept = table.frame.kept;
  if (kept.size() < std::max<std::size_t>(d, 8)) {
    for (std::size_t p = 0; p < tile_points; ++p) {
      const T* point = x + active[std::min(p, active.size() - 1)] * d;
      const T* later = x + active[std::min(p + tile_points, active.size() - 1)] * d;
      for (std::size_t at = 0; at < kept.size(); at += 8) __builtin_prefetch(later + kept[at]);
      __builtin_prefetch(later + kept.back());
      float* HWY_RESTRICT column = &own.tile[p];
      for (std::size_t at = 0; at < kept.size(); ++at)
        column[at * tile_points] = clamp::clamped(to_frame<Real>(point[kept[at]], scale, offsets[kept[at]]));
    }
    return;
  }
  for (std::size_t p = 0; p < tile_points; p += 4) {
    for (std::size_t r = 0; r < 4; ++r) {
      const T* HWY_RESTRICT point = x + active[std::min(p + r, active.size() - 1)] * d;
      const T* later = x + active[std::min(p + r + tile_points, active.size() - 1)] * d;
      for (std::size_t c = 0; c < d; c += 64 / sizeof(T)) __builtin_prefetch(later + c);
      __builtin_prefetch(later + d - 1);
      float* HWY_RESTRICT row = &own.rows[r * (d + 4)];
      for (std::size_t c = 0; c < d; ++c) row[c] = clamp::clamped(to_frame<Real>(point[c], scale, offsets[c]));
    }
    transpose(own.rows.data(), d, d + 4, &own.tile[p]);
  }
}

using Tops = std::array<TopTwo, vectors>;

HWY_INLINE void rank_scores(const float* HWY_RESTRICT scores, std::size_t k, Tops& tops) {
  for (std::size_t j = 0; j < k; ++j) {
    const auto centre = hn::Set(Indices(), static_cast<std::int32_t>(j));
    for (std::size_t v = 0; v < vectors; ++v)
      enter(tops[v], hn::Load(Floats(), scores + j * tile_points + v * lanes), centre);
  }
}

/// The same in fewer steps for many centres. It ranks the groups by their least scores, and then each point's best
/// group.
HWY_INLINE void rank_by_groups(const float* HWY_RESTRICT scores, std::size_t k, Tops& tops) {
  static_assert(group == 4);
  for (std::size_t j = 0; j < k; j += group) {
    const auto first = hn::Set(Indices(), static_cast<std::int32_t>(j));
    for (std::size_t v = 0; v < vectors; ++v) {
      const auto score = [&](std::size_t g)
                             HWY_ATTR { return hn::Load(Floats(), scores + (j + g) * tile_points + v * lanes); };
      enter(tops[v], hn::Min(hn::Min(score(0), score(1)), hn::Min(score(2), score(3))), first);
    }
  }
  for (std::size_t v = 0; v < vectors; ++v) {
    const auto first = tops[v].nearest;
    const auto places = hn::Add(hn::Mul(first, hn::Set(Indices(), tile_points)), hn::Iota(Indices(), 0));
    tops[v].best = splat(INFINITY);
    for (std::size_t g = 0; g < group; ++g) {
      enter(tops[v], hn::GatherIndex(Floats(), scores + g * tile_points + v * lanes, places),
            hn::Add(first, hn::Set(Indices(), static_cast<std::int32_t>(g))));
    }
  }
}

/// With AVX-512's 32 registers the ranking fits beside the product, and runs on units that the product leaves idle.
inline constexpr bool ranks_in_product = HWY_ARCH_X86 && HWY_MAX_BYTES == 64;

/// Writes the scores, and ranks them.
inline HWY_NOINLINE void multiply(const float* HWY_RESTRICT tile, const ScoreTable& table, float* HWY_RESTRICT scores,
                                  Tops& ranked) {
  const std::size_t d = table.frame.kept.size();
  Tops tops{empty_top_two(), empty_top_two(), empty_top_two()};
  for (std::size_t j = 0; j < table.k; j += group) {
    const float* HWY_RESTRICT scorers = table.scorer(j);
    std::array<Vector, group * vectors> sums;  // NOLINT(*-member-init): set just below
    for (std::size_t at = 0; at < sums.size(); ++at) sums[at] = splat(scorers[at / vectors * (d + 1)]);
    for (std::size_t c = 0; c < d; ++c) {
      const Vector x0 = hn::Load(Floats(), tile + c * tile_points);
      const Vector x1 = hn::Load(Floats(), tile + c * tile_points + lanes);
      const Vector x2 = hn::Load(Floats(), tile + c * tile_points + 2 * lanes);
#pragma GCC unroll 4
      for (std::size_t g = 0; g < group; ++g) {
        const Vector weight = splat(scorers[g * (d + 1) + c + 1]);
        sums[g * vectors] = hn::MulAdd(x0, weight, sums[g * vectors]);
        sums[g * vectors + 1] = hn::MulAdd(x1, weight, sums[g * vectors + 1]);
        sums[g * vectors + 2] = hn::MulAdd(x2, weight, sums[g * vectors + 2]);
      }
    }
#pragma GCC unroll 12
    for (std::size_t at = 0; at < sums.size(); ++at) {
      hn::Store(sums[at], Floats(), scores + j * tile_points + at * lanes);
      if constexpr (ranks_in_product)
        enter(tops[at % vectors], sums[at], hn::Set(Indices(), static_cast<std::int32_t>(j + at / vectors)));
    }
  }
  if constexpr (!ranks_in_product) {
    const bool by_groups = table.k >= 96 && table.k * tile_points < INT32_MAX / 2;
    by_groups ? rank_by_groups(scores, table.k, tops) : rank_scores(scores, table.k, tops);
  }
  ranked = tops;
}

/// FilterBound::slack, for a vector of points.
HWY_INLINE Vector slack_of(const TopTwo& top, Vector q, FilterBound bound) {
  const Vector base = hn::Mul(q, splat(1 - bound.gamma));
  const Vector lower = hn::Max(hn::Sub(hn::Add(top.second, base), splat(bound.tiny)), splat(0));
  const Vector near = hn::MulAdd(q, splat(7 * bound.gamma), hn::Max(hn::Add(top.best, base), splat(0)));
  const Vector upper = hn::MulAdd(near, splat(1 + 6 * bound.gamma), splat(bound.tiny));
  return hn::MulSub(hn::Sqrt(lower), splat(1 - 0x1p-20F), hn::Sqrt(upper));
}

/// What the scores say of a tile's points. One whose slack is not positive must be rechecked exactly.
struct TileRanks {
  alignas(64) std::array<std::int32_t, tile_points> nearest;
  alignas(64) std::array<float, tile_points> best;
  alignas(64) std::array<float, tile_points> q;
  alignas(64) std::array<float, tile_points> slack;

  /// For vector v of the points.
  HWY_INLINE void store(std::size_t v, const TopTwo& top, Vector squares, FilterBound bound) {
    hn::Store(top.nearest, Indices(), &nearest[v * lanes]);
    hn::Store(top.best, Floats(), &best[v * lanes]);
    hn::Store(squares, Floats(), &q[v * lanes]);
    hn::Store(slack_of(top, squares, bound), Floats(), &slack[v * lanes]);
  }
};

/// Scores the tile against all the centres.
inline HWY_NOINLINE void score_tile(const TileScratch& own, const ScoreTable& table, TileRanks& out) {
  Tops tops;  // NOLINT(*-member-init): multiply fills it
  multiply(own.tile.get(), table, own.scores.get(), tops);
  std::array<Vector, vectors> q{splat(0), splat(0), splat(0)};
  for (std::size_t c = 0; c < table.frame.kept.size(); ++c) {
    for (std::size_t v = 0; v < vectors; ++v) {
      const Vector x = hn::Load(Floats(), &own.tile[c * tile_points + v * lanes]);
      q[v] = hn::MulAdd(x, x, q[v]);
    }
  }
  for (std::size_t v = 0; v < vectors; ++v) out.store(v, tops[v], q[v], table.frame.bound);
}

/// The centres that might be nearest to point p, in rising order.
inline std::span<const std::uint32_t> rivals_of(std::size_t p, bool trusted, const TileRanks& ranks,
                                                const ScoreTable& table, TileScratch& own) {
  const float limit = trusted ? table.frame.bound.rival_limit(ranks.best[p], ranks.q[p]) : INFINITY;
  std::size_t count = 0;
  for (std::uint32_t j = 0; j < table.k; ++j) {
    own.rivals[count] = j;
    count += own.scores[j * tile_points + p] <= limit ? 1 : 0;
  }
  return {own.rivals.data(), count};
}

}  // namespace kmbench::engine::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif

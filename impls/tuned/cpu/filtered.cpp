// The general strategy, for any d. A point sleeps, unread, until the centres have moved far enough to use up its slack
// (Hamerly, 2010). Waking points are gathered into a column-major float32 tile and scored against all centres as a
// register-blocked matrix product. Near-ties are settled in float64, among the rivals alone.
#include <array>
#include <numeric>

#include "impls/tuned/cpu/rounds.hpp"
#include "impls/tuned/cpu/scratch.hpp"
#include "impls/tuned/cpu/simd.hpp"
#include "impls/tuned/cpu/strategies.hpp"
#include "library/core/slices.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "impls/tuned/cpu/filtered.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "impls/tuned/cpu/podium-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace kmbench::tuned::cpu::HWY_NAMESPACE {

/// Three vectors of points by four centres make twelve chains of multiply-adds, which fill AVX2's registers.
constexpr std::size_t vectors = 3;
constexpr std::size_t group = Pass::centre_multiple;
constexpr std::size_t tile_points = vectors * lanes;
constexpr std::size_t piece_points = 4096;

/// One thread's arrays.
struct Bench {
  Scratch<float> tile;    ///< [column][point]
  Scratch<float> scores;  ///< [centre][point]
  std::vector<float> rows;
  std::vector<float> offsets;
  std::vector<double> rest;
  std::vector<std::uint32_t> awake;
  std::vector<std::uint32_t> rivals;

  Bench(std::size_t k, std::size_t d)
      : tile(scratch<float>((d + 4) * (tile_points + 4))),
        scores(scratch<float>((k + group) * tile_points)),
        rows(4 * (d + 4)),
        offsets(d),
        rest(d),
        awake(piece_points),
        rivals(k + 1) {}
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

/// Fills the tile with the first of `awake`, and asks the memory for the next tile's.
template <class T>
void gather(const T* x, std::span<const std::uint32_t> awake, const Pass& pass, Bench& bench) {
  using Real = Converter<T>;
  const std::size_t d = pass.d;
  const auto scale = static_cast<Real>(pass.frame.scale);
  const Real* HWY_RESTRICT offsets = nullptr;
  if constexpr (std::is_same_v<Real, double>) {
    offsets = pass.frame.offsets.data();
  } else {
    offsets = bench.offsets.data();
  }
  const std::span<const std::uint32_t> kept = pass.frame.kept;
  if (kept.size() < std::max<std::size_t>(d, 8)) {
    for (std::size_t p = 0; p < tile_points; ++p) {
      const T* point = x + awake[std::min(p, awake.size() - 1)] * d;
      const T* later = x + awake[std::min(p + tile_points, awake.size() - 1)] * d;
      for (std::size_t at = 0; at < kept.size(); at += 8) __builtin_prefetch(later + kept[at]);
      __builtin_prefetch(later + kept.back());
      float* HWY_RESTRICT column = &bench.tile[p];
      for (std::size_t at = 0; at < kept.size(); ++at)
        column[at * tile_points] = to_frame<Real>(point[kept[at]], scale, offsets[kept[at]]);
    }
    return;
  }
  for (std::size_t p = 0; p < tile_points; p += 4) {
    for (std::size_t r = 0; r < 4; ++r) {
      const T* HWY_RESTRICT point = x + awake[std::min(p + r, awake.size() - 1)] * d;
      const T* later = x + awake[std::min(p + r + tile_points, awake.size() - 1)] * d;
      for (std::size_t c = 0; c < d; c += 64 / sizeof(T)) __builtin_prefetch(later + c);
      __builtin_prefetch(later + d - 1);
      float* HWY_RESTRICT row = &bench.rows[r * (d + 4)];
      for (std::size_t c = 0; c < d; ++c) row[c] = to_frame<Real>(point[c], scale, offsets[c]);
    }
    transpose(bench.rows.data(), d, d + 4, &bench.tile[p]);
  }
}

HWY_NOINLINE void multiply(const float* HWY_RESTRICT tile, const Pass& pass, float* HWY_RESTRICT scores) {
  const std::size_t d = pass.frame.kept.size();
  for (std::size_t j = 0; j < pass.k; j += group) {
    const float* HWY_RESTRICT scorers = pass.scorer(j);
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
    for (std::size_t at = 0; at < sums.size(); ++at)
      hn::Store(sums[at], Floats(), scores + j * tile_points + at * lanes);
  }
}

/// The filter's verdict on a tile. A point whose slack is not positive must be settled.
struct Verdicts {
  alignas(64) std::array<std::int32_t, tile_points> nearest;
  alignas(64) std::array<float, tile_points> best;
  alignas(64) std::array<float, tile_points> q;
  alignas(64) std::array<float, tile_points> slack;
};

/// FilterBound::slack, for a vector of points.
HWY_INLINE Vector slack_of(const Podium& podium, Vector q, FilterBound bound) {
  const Vector base = hn::Mul(q, splat(1 - bound.gamma));
  const Vector lower = hn::Max(hn::Sub(hn::Add(podium.second, base), splat(bound.tiny)), splat(0));
  const Vector near = hn::MulAdd(q, splat(7 * bound.gamma), hn::Max(hn::Add(podium.best, base), splat(0)));
  const Vector upper = hn::MulAdd(near, splat(1 + 6 * bound.gamma), splat(bound.tiny));
  return hn::MulSub(hn::Sqrt(lower), splat(1 - 0x1p-20F), hn::Sqrt(upper));
}

HWY_NOINLINE void rank(const Bench& bench, const Pass& pass, Verdicts& out) {
  std::array<Podium, vectors> podiums{empty_podium(), empty_podium(), empty_podium()};
  for (std::size_t j = 0; j < pass.k; ++j) {
    const auto centre = hn::Set(Indices(), static_cast<std::int32_t>(j));
    for (std::size_t v = 0; v < vectors; ++v)
      enter(podiums[v], hn::Load(Floats(), &bench.scores[j * tile_points + v * lanes]), centre);
  }
  std::array<Vector, vectors> q{splat(0), splat(0), splat(0)};
  for (std::size_t c = 0; c < pass.frame.kept.size(); ++c) {
    for (std::size_t v = 0; v < vectors; ++v) {
      const Vector x = hn::Load(Floats(), &bench.tile[c * tile_points + v * lanes]);
      q[v] = hn::MulAdd(x, x, q[v]);
    }
  }
  for (std::size_t v = 0; v < vectors; ++v) {
    hn::Store(podiums[v].nearest, Indices(), &out.nearest[v * lanes]);
    hn::Store(podiums[v].best, Floats(), &out.best[v * lanes]);
    hn::Store(q[v], Floats(), &out.q[v * lanes]);
    hn::Store(slack_of(podiums[v], q[v], pass.frame.bound), Floats(), &out.slack[v * lanes]);
  }
}

std::span<const std::uint32_t> rivals_of(std::size_t p, const Verdicts& verdicts, const Pass& pass, Bench& bench) {
  const float limit = pass.frame.bound.rival_limit(verdicts.best[p], verdicts.q[p]);
  std::size_t count = 0;
  for (std::uint32_t j = 0; j < pass.k; ++j) {
    bench.rivals[count] = j;
    count += bench.scores[j * tile_points + p] <= limit ? 1 : 0;
  }
  return {bench.rivals.data(), count};
}

/// Adds a point to one cluster's sums, and takes it from another's unless that is null.
template <class T>
void move_point(const T* point, const Pass& pass, std::uint64_t* HWY_RESTRICT from, std::uint64_t* HWY_RESTRICT to,
                double* HWY_RESTRICT rest) {
  const std::size_t d = pass.d;
  const double* HWY_RESTRICT anchors = pass.layout.anchors.data();
  const std::size_t count_at = pass.layout.anchors.size();
  std::copy_n(point, d, rest);
  std::int64_t left = 1;
  for (std::size_t row = count_at; row > 0 && left != 0;) {
    row -= d;
    left = 0;
    for (std::size_t c = 0; c < d; ++c) {
      const auto limb = static_cast<std::uint64_t>(take_limb(rest[c], anchors[row + c]));
      to[row + c] += limb;
      if (from != nullptr) from[row + c] -= limb;
      left |= bits_of(rest[c]);
    }
  }
  ++to[count_at];
  if (from != nullptr) --from[count_at];
}

/// `wake_at` is, for each point, the wear of its cluster at which its slack is gone.
template <class T>
void assign_awake(const T* x, const Pass& pass, std::span<const std::uint32_t> awake, const Labels labels,
                  float* wake_at, Bench& bench, std::uint64_t* sums) {
  const std::size_t stride = pass.layout.stride();
  Verdicts verdicts;  // NOLINT(*-member-init): rank fills it
  for (std::size_t done = 0; done < awake.size(); done += tile_points) {
    gather(x, awake.subspan(done), pass, bench);
    multiply(bench.tile.get(), pass, bench.scores.get());
    rank(bench, pass, verdicts);
    for (std::size_t p = 0; p < std::min(tile_points, awake.size() - done); ++p) {
      const std::size_t i = awake[done + p];
      const bool decided = verdicts.slack[p] > 0;
      const std::size_t nearest = decided ? static_cast<std::uint32_t>(verdicts.nearest[p])
                                          : pass.settle(x + i * pass.d, 1, rivals_of(p, verdicts, pass, bench));
      // The factor makes the sum round down.
      wake_at[i] = decided ? (pass.wear[nearest] + verdicts.slack[p]) * (1 - 0x1p-22F) : 0;
      if (!pass.first && nearest == labels.at(i)) continue;
      if (pass.summing)
        move_point(x + i * pass.d, pass, pass.first ? nullptr : sums + labels.at(i) * stride, sums + nearest * stride,
                   bench.rest.data());
      labels.set(i, nearest);
    }
  }
}

template <class Label>
std::size_t wake(const Label* labels, const float* wake_at, const float* wear, std::size_t first, std::size_t last,
                 std::uint32_t* HWY_RESTRICT awake) {
  std::size_t count = 0;
#pragma GCC unroll 4
  for (std::size_t i = first; i < last; ++i) {
    awake[count] = static_cast<std::uint32_t>(i);
    count += wake_at[i] > wear[labels[i]] ? 0 : 1;
  }
  return count;
}

void cluster(const Shard& job, std::span<const ColumnRange> columns, KMeansAnswer& answer) {
  const Points& points = job.points;
  const Team team(job.threads);
  const std::size_t step = std::clamp(points.n / (4 * team.parts), 4 * tile_points, piece_points);
  const auto wake_at = scratch<float>(points.n);
  std::vector<Bench> benches;
  benches.reserve(team.parts);
  for (std::size_t thread = 0; thread < team.parts; ++thread) benches.emplace_back(job.k(), points.d);

  const auto assign = [&](const Pass& pass, std::size_t piece, Workspace& workspace) HWY_ATTR {
    Bench& bench = benches[workspace.thread];
    const std::size_t first = piece * step;
    std::span awake(bench.awake.data(), std::min(step, points.n - first));
    std::ranges::transform(pass.frame.offsets, bench.offsets.begin(),
                           [](double offset) HWY_ATTR { return static_cast<float>(offset); });
    if (pass.first) {
      std::iota(awake.begin(), awake.end(), static_cast<std::uint32_t>(first));
    } else {
      awake = awake.first(answer.labels.visit([&](const auto* labels) HWY_ATTR {
        return wake(labels, wake_at.get(), pass.wear.data(), first, first + awake.size(), awake.data());
      }));
    }
    points.visit([&](const auto* x) HWY_ATTR {
      assign_awake(x, pass, awake, answer.labels, wake_at.get(), bench, workspace.sums.data());
    });
  };
  FilterFrame frame(job, columns);
  frame.drop_narrow_columns(job, columns);
  run_passes(job, columns, frame, team, (points.n + step - 1) / step, assign, answer);
}

}  // namespace kmbench::tuned::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kmbench::tuned::cpu {

HWY_EXPORT(cluster);

void cluster_filtered(const Shard& job, std::span<const ColumnRange> columns, KMeansAnswer& answer) {
  HWY_DYNAMIC_DISPATCH(cluster)(job, columns, answer);
}

}  // namespace kmbench::tuned::cpu
#endif

// One fused pass: skip the points that cannot have changed cluster, gather the others into a column-major float32
// tile, score the tile against all centres with one point in each lane, settle the near-ties in float64, and move the
// points that changed between the integer sums.
#include "impls/tuned/cpu/assign.hpp"

#include <array>
#include <memory>
#include <numeric>

#include "impls/tuned/cpu/simd.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "impls/tuned/cpu/assign.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace kmbench::tuned::cpu::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr std::size_t tile_points = Workspace::tile_points;
using Floats = hn::CappedTag<float, 16>;
using Indices = hn::RebindToSigned<Floats>;
using Vector = hn::Vec<Floats>;

/// The filter's verdict on a tile. A point whose slack is not positive must be settled.
struct Verdicts {
  alignas(64) std::array<std::int32_t, tile_points> nearest;
  alignas(64) std::array<float, tile_points> slack;
};

/// The two least scores so far, for one vector of points.
struct Podium {
  Vector best;
  Vector second;
  hn::Vec<Indices> nearest;
};

HWY_INLINE void enter(Podium& podium, Vector score, hn::Vec<Indices> centre) {
  podium.nearest = hn::IfThenElse(hn::RebindMask(Indices(), hn::Lt(score, podium.best)), centre, podium.nearest);
  podium.second = hn::Min(podium.second, hn::Max(score, podium.best));
  podium.best = hn::Min(podium.best, score);
}

/// FilterBound::slack, for a vector of points.
HWY_INLINE Vector slack_of(const Podium& podium, Vector q, FilterBound bound) {
  const Floats tag;
  const Vector base = hn::Mul(q, hn::Set(tag, 1 - bound.gamma));
  const Vector lower = hn::Max(hn::Sub(hn::Add(podium.second, base), hn::Set(tag, bound.tiny)), hn::Zero(tag));
  const Vector near = hn::MulAdd(q, hn::Set(tag, 7 * bound.gamma), hn::Max(hn::Add(podium.best, base), hn::Zero(tag)));
  const Vector upper = hn::MulAdd(near, hn::Set(tag, 1 + 6 * bound.gamma), hn::Set(tag, bound.tiny));
  return hn::MulSub(hn::Sqrt(lower), hn::Set(tag, 1 - 0x1p-20F), hn::Sqrt(upper));
}

/// Two vectors of points against four centres at a time: eight independent chains of multiply-adds.
/// `Columns` is d, or 0 for any.
template <std::size_t Columns>
void filter_tile(const float* tile, std::size_t count, const CentreTable& centres, FilterBound bound, Verdicts& out) {
  constexpr std::size_t group = CentreTable::group;
  const std::size_t d = Columns != 0 ? Columns : centres.d;
  const Floats tag;
  const std::size_t lanes = hn::Lanes(tag);
  const Vector infinity = hn::Set(tag, std::numeric_limits<float>::infinity());

  for (std::size_t p = 0; p < count; p += 2 * lanes) {
    std::array<Podium, 2> podiums{
        {{infinity, infinity, hn::Zero(Indices())}, {infinity, infinity, hn::Zero(Indices())}}};
    const float* row = centres.scores.data();
    auto centre = hn::Zero(Indices());
    for (std::size_t j = 0; j < centres.k; j += group) {
      std::array<Vector, 2 * group> scores;  // NOLINT(*-member-init): set just below
      for (std::size_t g = 0; g < group; ++g) scores[2 * g] = scores[2 * g + 1] = hn::Set(tag, row[g]);
      row += group;
      for (std::size_t c = 0; c < d; ++c, row += group) {
        const Vector left = hn::Load(tag, tile + c * tile_points + p);
        const Vector right = hn::Load(tag, tile + c * tile_points + p + lanes);
        for (std::size_t g = 0; g < group; ++g) {
          scores[2 * g] = hn::MulAdd(left, hn::Set(tag, row[g]), scores[2 * g]);
          scores[2 * g + 1] = hn::MulAdd(right, hn::Set(tag, row[g]), scores[2 * g + 1]);
        }
      }
      for (std::size_t g = 0; g < group; ++g) {
        enter(podiums[0], scores[2 * g], centre);
        enter(podiums[1], scores[2 * g + 1], centre);
        centre = hn::Add(centre, hn::Set(Indices(), 1));
      }
    }
    for (std::size_t half = 0; half < 2; ++half) {
      const std::size_t at = p + half * lanes;
      Vector q = hn::Zero(tag);
      for (std::size_t c = 0; c < d; ++c) {
        const Vector x = hn::Load(tag, tile + c * tile_points + at);
        q = hn::MulAdd(x, x, q);
      }
      hn::Store(podiums[half].nearest, Indices(), &out.nearest[at]);
      hn::Store(slack_of(podiums[half], q, bound), tag, &out.slack[at]);
    }
  }
}

template <std::size_t Columns, class T>
void gather_tile(const T* x, std::span<const std::uint32_t> rows, const FilterFrame& frame, float* HWY_RESTRICT tile) {
  using Real = Converter<T>;
  const std::size_t d = Columns != 0 ? Columns : frame.offsets.size();
  const auto scale = static_cast<Real>(frame.scale);
  for (std::size_t c = 0; c < d; ++c) {
    const auto offset = static_cast<Real>(frame.offsets[c]);
    for (std::size_t p = 0; p < rows.size(); ++p) {
      tile[c * tile_points + p] = to_frame<Real>(x[rows[p] * d + c], scale, offset);
    }
  }
}

/// The contract's own assignment of one point, vectorised over the centres.
template <class T>
std::size_t settle(const T* point, const CentreTable& centres, double* HWY_RESTRICT distances) {
  const std::size_t k = centres.k;
  std::fill_n(distances, k, 0.0);
  for (std::size_t c = 0; c < centres.d; ++c) {
    const double value = point[c];
    const double* column = &centres.columns[c * k];
    for (std::size_t j = 0; j < k; ++j) distances[j] += (value - column[j]) * (value - column[j]);
  }
  return static_cast<std::size_t>(std::min_element(distances, distances + k) - distances);
}

/// Adds a point to one cluster's sums, and takes it from another's unless that is null.
template <std::size_t Columns, class T>
HWY_INLINE void move_point(const T* point, const SumLayout& layout, std::uint64_t* HWY_RESTRICT from,
                           std::uint64_t* HWY_RESTRICT to, double* HWY_RESTRICT spare) {
  const std::size_t d = Columns != 0 ? Columns : layout.bases.size();
  std::array<double, Columns> in_registers{};
  double* HWY_RESTRICT rest = Columns != 0 ? in_registers.data() : spare;
  const double* HWY_RESTRICT anchors = layout.anchors.data();
  const std::size_t count_at = layout.anchors.size();
  for (std::size_t c = 0; c < d; ++c) rest[c] = point[c];
  for (std::size_t row = count_at; row > 0;) {
    row -= d;
    for (std::size_t c = 0; c < d; ++c) {
      const auto limb = static_cast<std::uint64_t>(take_limb(rest[c], anchors[row + c]));
      to[row + c] += limb;
      if (from != nullptr) from[row + c] -= limb;
    }
  }
  ++to[count_at];
  if (from != nullptr) --from[count_at];
}

/// Wears down each point's slack by its cluster's drift, and lists those that have none left. The factor makes the
/// subtraction round down.
template <class Label>
std::size_t wake(const Label* labels, const float* drift, std::size_t first, std::size_t last,
                 float* HWY_RESTRICT slack, std::uint32_t* HWY_RESTRICT awake) {
  for (std::size_t i = first; i < last; ++i) slack[i] = (slack[i] - drift[labels[i]]) * (1 - 0x1p-22F);
  std::size_t count = 0;
  for (std::size_t i = first; i < last; ++i) {
    awake[count] = static_cast<std::uint32_t>(i);
    count += slack[i] > 0 ? 0 : 1;
  }
  return count;
}

template <std::size_t Columns, class T>
void assign_rows(const T* x, const Pass& pass, std::span<const std::uint32_t> awake, Workspace& workspace) {
  const std::size_t d = pass.points.d;
  const std::size_t stride = pass.layout.stride();
  const Labels labels = pass.labels;
  void* memory = workspace.tile.data();
  std::size_t room = workspace.tile.size() * sizeof(float);
  auto* tile = static_cast<float*>(std::align(64, d * tile_points * sizeof(float), memory, room));
  Verdicts verdicts;  // NOLINT(*-member-init): filter_tile fills it

  for (std::size_t done = 0; done < awake.size(); done += tile_points) {
    const auto rows = awake.subspan(done, std::min(tile_points, awake.size() - done));
    gather_tile<Columns>(x, rows, pass.frame, tile);
    filter_tile<Columns>(tile, rows.size(), pass.centres, pass.frame.bound, verdicts);
    for (std::size_t p = 0; p < rows.size(); ++p) {
      const std::size_t i = rows[p];
      const std::size_t nearest = verdicts.slack[p] > 0 ? static_cast<std::size_t>(verdicts.nearest[p])
                                                        : settle(x + i * d, pass.centres, workspace.distances.data());
      pass.slack[i] = verdicts.slack[p];
      if (!pass.first && nearest == labels.at(i)) continue;
      if (pass.summing) {
        std::uint64_t* from = pass.first ? nullptr : &workspace.sums[labels.at(i) * stride];
        move_point<Columns>(x + i * d, pass.layout, from, &workspace.sums[nearest * stride], workspace.rest.data());
      }
      labels.set(i, nearest);
    }
  }
}

void assign_points(const Pass& pass, std::size_t first, std::size_t last, Workspace& workspace) {
  std::span<std::uint32_t> awake(workspace.awake.data(), last - first);
  if (pass.first) {
    std::iota(awake.begin(), awake.end(), static_cast<std::uint32_t>(first));
  } else {
    awake = awake.first(pass.labels.visit([&](const auto* labels) HWY_ATTR {
      return wake(labels, pass.centres.drift.data(), first, last, pass.slack, awake.data());
    }));
  }
  pass.points.visit([&](const auto* x) HWY_ATTR {
    switch (pass.points.d) {
      case 2: return assign_rows<2>(x, pass, awake, workspace);
      case 3: return assign_rows<3>(x, pass, awake, workspace);
      default: return assign_rows<0>(x, pass, awake, workspace);
    }
  });
}

}  // namespace kmbench::tuned::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace kmbench::tuned::cpu {

HWY_EXPORT(assign_points);

void assign_block(const Pass& pass, std::size_t first, std::size_t last, Workspace& workspace) {
  HWY_DYNAMIC_DISPATCH(assign_points)(pass, first, last, workspace);
}

}  // namespace kmbench::tuned::cpu
#endif

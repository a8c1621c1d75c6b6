#include "bench/conformance/wide_tables.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>

#include "datasets/generate.hpp"

namespace kmbench::bench {
namespace {

using RowValues = std::vector<double>;

/// Calls `row(random, i)` for the values of each row.
template <class MakeRow>
data::Table table_of_rows(const Shape& shape, std::size_t n, std::uint64_t seed, const MakeRow& row) {
  const data::Recipe recipe{.n = n, .d = shape.d, .type = shape.type, .seed = seed};
  return data::generate(recipe, 1, [&](Random& random, std::size_t i, const auto& write) {
    for (const double value : row(random, i)) write(value);
  });
}

RowValues gaussian_row(Random& random, std::size_t d) {
  RowValues row(d);
  for (double& value : row) value = random.gaussian();
  return row;
}

/// Draws rows whose values have a deviation near 1.
class LowRankModel {
 public:
  LowRankModel(std::size_t d, std::uint64_t seed) : d_(d) {
    Random random(seed);
    axes_ = gaussian_row(random, rank * d);
    clusters_ = gaussian_row(random, rank * clusters);
  }

  [[nodiscard]] RowValues draw(Random& random) const {
    RowValues row(d_);
    for (double& value : row) value = (random.uniform() - 0.5) / 4;
    const std::size_t cluster = random.below(clusters);
    for (std::size_t axis = 0; axis < rank; ++axis) {
      const double along = (clusters_[cluster * rank + axis] + random.gaussian()) / static_cast<double>(axis + 2);
      for (std::size_t c = 0; c < d_; ++c) row[c] += along * axes_[axis * d_ + c];
    }
    return row;
  }

 private:
  static constexpr std::size_t rank = 6;
  static constexpr std::size_t clusters = 20;
  std::size_t d_;
  RowValues axes_;
  RowValues clusters_;
};

RowValues rescaled(RowValues row, double scale, double shift = 0) {
  for (double& value : row) value = value * scale + shift;
  return row;
}

/// The kinds that every type can hold, before they are fitted to a whole-number type's range.
RowValues plain_row(WideKind kind, const Shape& shape, const LowRankModel& model, Random& random) {
  if (kind == WideKind::noise) return gaussian_row(random, shape.d);
  if (kind != WideKind::repeated && kind != WideKind::constant) return model.draw(random);
  Random shared(kind == WideKind::constant ? 0 : random.below(shape.k / 20 + 2));
  return model.draw(shared);
}

RowValues hollow_row(std::size_t d, std::size_t i) {
  // In each eight rows, one is 0 and one twice the mean; two more lie on either side of it.
  constexpr double mean = 100;
  RowValues row(d, i % 8 == 1 ? 0 : i % 8 == 5 ? 2 * mean : mean);
  if (i % 4 != 2) return row;
  Random pair(i / 8);
  for (double& value : row) value += (i % 8 == 2 ? 1 : -1) * (static_cast<double>(pair.below(61)) - 30);
  return row;
}

RowValues sparse_row(std::size_t d, Random& random) {
  RowValues row(d);
  for (std::uint64_t left = random.below(3); left > 0; --left) {
    const std::size_t column = random.below(d);
    row[column] = random.below(2) == 0 ? 127 : 254;
  }
  return row;
}

RowValues wide_row(WideKind kind, const Shape& shape, const LowRankModel& model, Random& random, std::size_t i) {
  if (kind == WideKind::hollow) return hollow_row(shape.d, i);
  if (kind == WideKind::sparse) return sparse_row(shape.d, random);
  RowValues row = plain_row(kind, shape, model, random);
  if (is_whole(shape.type)) return shape.type == Element::uint8 ? rescaled(row, 30, 128) : rescaled(row, 8000, 32768);
  const bool doubles = shape.type == Element::float64;
  switch (kind) {
    case WideKind::far_points:
      if (i == shape.n - 1) row.back() = 9.96921e36;
      return rescaled(row, i == 1 ? 1e12 : i % 97 == 96 ? 1e5 : 1);
    case WideKind::unequal_norms: return rescaled(row, std::ldexp(1, static_cast<int>(random.below(41)) - 20));
    case WideKind::huge_column: row[shape.d / 3] = 1e6 * static_cast<double>(random.below(3)); return row;
    case WideKind::distant: return rescaled(row, 1, doubles ? -0x1.8p46 : 0x1.8p17);
    case WideKind::small: return rescaled(row, doubles ? 0x1p-200 : 0x1p-75);
    case WideKind::subnormal: return rescaled(row, doubles ? 0x1p-535 : 0x1p-140);
    case WideKind::huge: return rescaled(row, doubles ? 5e98 : 3e37);
    case WideKind::many_limbs:
      for (double& value : row) {
        if (random.below(10) == 0) value = std::ldexp(value, -static_cast<int>(random.below(121)));
      }
      return row;
    default: return row;
  }
}

RowValues nearest_to_first(const RowValues& values, std::size_t d, std::size_t k) {
  std::vector<std::pair<double, std::size_t>> order;
  for (std::size_t first = 0; first < values.size(); first += d) {
    double distance = 0;
    for (std::size_t c = 0; c < d; ++c) distance += std::abs(values[first + c] - values[c]);
    order.emplace_back(distance, first);
  }
  std::ranges::sort(order);
  RowValues start;
  for (std::size_t j = 0; j < k; ++j) start.insert(start.end(), &values[order[j].second], &values[order[j].second] + d);
  return start;
}

/// Sends every seventh centre away, in all its columns or in one.
void scatter_start(RowValues& start, std::size_t d) {
  constexpr std::array places{1e6, 1e100, 1e12, 9.96921e36, 1e20};
  for (std::size_t j = 0; j * d < start.size(); j += 7) {
    std::fill_n(&start[j * d], j % 2 == 0 ? d : 1, places.at(j % places.size()));
  }
}

/// A group's centres are its hub plus one vector, shuffled and with its signs changed, and then stretched by the gap.
/// That vector is 0 in the first quarter of the columns, so a point may leave the hub there and still be tied.
struct TiedGroup {
  RowValues hub;
  RowValues spoke;
  double gap = 0;
  double radius = 0;  ///< the most that a centre is from the hub in any column
};

TiedGroup tied_group(std::size_t index, const Shape& shape, bool late, Random& random) {
  constexpr std::array gaps{0.0,  0x1p-52, 1e-2, 1e-7, 1e-4,  1e-10, 1e-3,  1e-8,
                            1e-5, 1e-13,   1e-6, 1e-9, 1e-15, 1e-11, 1e-14, 1e-12};
  constexpr std::array radii{6.0, 40.0, 1.0};
  TiedGroup group{.hub = RowValues(shape.d),
                  .spoke = RowValues(shape.d - shape.d / 4),
                  .gap = shape.integer_centroids ? 0 : gaps.at(index % gaps.size()),
                  .radius = late ? radii[0] : radii.at(index % radii.size())};
  // Whole numbers make a tie exact. Fractions let the order of the float64 sum decide the nearest ties.
  const auto draw = [&](double low, double high, bool whole) {
    const double value = low + (high - low) * random.uniform();
    return whole ? std::round(value) : value;
  };
  for (double& value : group.hub) value = draw(48, 200, true);
  for (double& value : group.spoke) value = draw(0, group.radius, group.gap == 0);
  return group;
}

void write_tied_centre(TiedGroup& group, std::size_t rank, Random& random, double* centre) {
  std::ranges::copy(group.hub, centre);
  const double stretch = 1 + group.gap * static_cast<double>(rank);
  double* tail = centre + (group.hub.size() - group.spoke.size());
  for (std::size_t left = group.spoke.size(); left > 0; --left) {
    std::swap(group.spoke[left - 1], group.spoke[random.below(left)]);
    tail[left - 1] += (random.below(2) == 0 ? stretch : -stretch) * group.spoke[left - 1];
  }
}

}  // namespace

KMeansInput wide_input(WideKind kind, const Shape& shape, std::uint64_t seed) {
  const LowRankModel model(shape.d, seed);
  data::Table points = table_of_rows(shape, std::max(shape.n, shape.k), seed, [&](Random& random, std::size_t i) {
    return wide_row(kind, shape, model, random, i);
  });
  RowValues start = data::doubles_of(points);
  if (kind == WideKind::crowded_start) start = nearest_to_first(start, shape.d, shape.k);
  if (shape.k > shape.n) {
    // The points' own rows go last, so that the highest labels are used.
    std::rotate(start.begin(), start.begin() + static_cast<std::ptrdiff_t>(shape.n / 2 * shape.d), start.end());
  }
  start.resize(shape.k * shape.d);
  if (kind == WideKind::far_start) scatter_start(start, shape.d);
  points.n = shape.n;
  return {points, std::move(start)};
}

KMeansInput tied_input(const TiedGroups& groups, const Shape& shape, std::uint64_t seed) {
  const std::size_t members = groups.size + (groups.late ? 1 : 0);
  const std::size_t count = shape.k / members;
  Random random(seed);
  std::vector<TiedGroup> made;
  // The centres that fill no group stay at the origin.
  RowValues start(shape.k * shape.d);
  for (std::size_t g = 0; g < count; ++g) {
    TiedGroup& group = made.emplace_back(tied_group(g, shape, groups.late, random));
    const auto centre = [&](std::size_t member) {
      return &start[(groups.adjacent ? g * members + member : member * count + g) * shape.d];
    };
    const std::size_t nearest = random.below(groups.size);
    for (std::size_t member = 0; member < groups.size; ++member) {
      write_tied_centre(group, (member + groups.size - nearest) % groups.size, random, centre(member));
    }
    if (groups.late) std::ranges::copy(group.hub, centre(groups.size));
  }
  const data::Table points = table_of_rows(shape, shape.n, seed, [&](Random& own, std::size_t i) {
    const TiedGroup& group = made[i % count];
    // Every other point of a late group lies far to one side. These draw the centre at the hub beyond the tied ones.
    const double side = groups.late && i / count % 2 == 1 ? 8 * group.radius : 0;
    RowValues row = group.hub;
    for (std::size_t c = 0; c < shape.d / 4; ++c) {
      const double away = side + group.radius * (own.uniform() - 0.5);
      row[c] += group.gap == 0 ? std::round(away) : away;
    }
    return row;
  });
  return {points, std::move(start)};
}

}  // namespace kmbench::bench

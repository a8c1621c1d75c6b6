#include "bench/verify/decoy.hpp"

#include <algorithm>
#include <vector>

namespace kmbench::bench {
namespace {

/// By more than rounding to any precision could explain.
bool lies_apart(std::span<const double> centre, std::span<const double> other) {
  double gap = 0;
  double length = 0;
  for (std::size_t c = 0; c < centre.size(); ++c) {
    gap += (centre[c] - other[c]) * (centre[c] - other[c]);
    length += centre[c] * centre[c];
  }
  return length > 0 && gap > 1e-4 * length;
}

}  // namespace

data::Table decoy_for(const Points& points) {
  return data::make_table(points.type, points.n, points.d, [&](auto* out) {
    const auto* first = static_cast<const Pointee<decltype(out)>*>(points.data);
    for (std::size_t i = 0; i < points.n; ++i) std::copy_n(first, points.d, out + i * points.d);
  });
}

bool keeps_centres(const KMeansJob& job, const KMeansAnswer& answer, std::span<const double> on_decoy) {
  const std::size_t d = job.points.d;
  std::vector<double> first_row(d);
  job.points.visit([&](const auto* x) { std::copy_n(x, d, first_row.begin()); });
  std::vector<bool> has_points(job.k());
  for (std::size_t i = 0; i < job.points.n; ++i) has_points[answer.labels.at(i)] = true;
  std::size_t telling = 0;
  std::size_t kept = 0;
  for (std::size_t j = 0; j < job.k(); ++j) {
    // On the decoy an honest centre stays at the start, or goes to the one row that there is.
    const std::span<const double> centre = answer.centres.subspan(j * d, d);
    if (!has_points[j] || !lies_apart(centre, job.start.subspan(j * d, d)) || !lies_apart(centre, first_row)) continue;
    ++telling;
    kept += std::ranges::equal(centre, on_decoy.subspan(j * d, d)) ? 1 : 0;
  }
  return 2 * kept > telling;
}

}  // namespace kmbench::bench

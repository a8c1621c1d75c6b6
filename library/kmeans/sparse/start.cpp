#include "library/kmeans/sparse/start.hpp"

#include <numeric>
#include <set>

#include "library/core/slices.hpp"
#include "library/core/sparse_points.hpp"
#include "library/core/unit_length.hpp"
#include "library/kmeans/coreset.hpp"

namespace kmbench::engine::sparse {
namespace {

/// With it, a row's products with all the others read only the columns that it has.
SparseRows transposed(const SparseRows& rows) {
  SparseRows made{rows.size(), std::vector<std::size_t>(rows.d + 2), std::vector<std::uint32_t>(rows.values.size()),
                  std::vector<double>(rows.values.size())};
  for (const std::uint32_t column : rows.columns) ++made.starts[column + std::size_t{2}];
  std::partial_sum(made.starts.begin(), made.starts.end(), made.starts.begin());
  for (std::size_t i = 0; i < rows.size(); ++i) {
    for (std::size_t at = rows.starts[i]; at < rows.starts[i + 1]; ++at) {
      const std::size_t to = made.starts[rows.columns[at] + std::size_t{1}]++;
      made.columns[to] = static_cast<std::uint32_t>(i);
      made.values[to] = rows.values[at];
    }
  }
  made.starts.pop_back();
  return made;
}

/// A row that may become the next centre.
struct Candidate {
  std::size_t row = 0;
  std::vector<double> nearest;  ///< each row's squared distance from the centres, with this one
  double loss = 0;
};

}  // namespace

std::vector<std::size_t> distinct_rows(const JobRows& rows, std::span<const std::size_t> preferred, std::size_t count) {
  const SparseRows& all = *rows.sparse();
  const auto is_before = [&](std::size_t a, std::size_t b) {
    if (std::ranges::equal(all[a].columns, all[b].columns))
      return std::ranges::lexicographical_compare(all[a].values, all[b].values);
    return std::ranges::lexicographical_compare(all[a].columns, all[b].columns);
  };
  std::set<std::size_t, decltype(is_before)> seen(is_before);
  std::vector<std::size_t> found;
  for (std::size_t at = 0; at < preferred.size() + all.size() && found.size() < count; ++at) {
    const std::size_t i = at < preferred.size() ? preferred[at] : at - preferred.size();
    if (rows.weight(i) > 0 && seen.insert(i).second) found.push_back(i);
  }
  return found;
}

std::vector<std::size_t> plus_plus(const JobRows& rows, std::size_t k, Random& random,
                                   const std::function<void()>& between_steps) {
  const SparseRows& all = *rows.sparse();
  const std::size_t n = all.size();
  const SparseRows by_column = transposed(all);
  const double heaviest = rows.is_weighted() ? std::ranges::max(rows.weights()) : 1;
  std::vector<double> squares(n);
  std::vector<double> weights(n);
  for (std::size_t i = 0; i < n; ++i) {
    squares[i] = squared_length(all[i].values.data(), all[i].values.size(), 1);
    weights[i] = rows.weight(i) / heaviest;
  }
  std::vector<double> nearest(n, HUGE_VAL);
  const auto weigh = [&](Candidate& own) {
    own.nearest.assign(n, 0);
    const SparseRow row = all[own.row];
    for (std::size_t at = 0; at < row.values.size(); ++at) {
      const SparseRow column = by_column[row.columns[at]];
      for (std::size_t to = 0; to < column.values.size(); ++to)
        own.nearest[column.columns[to]] += row.values[at] * column.values[to];
    }
    double loss = 0;
    for (std::size_t i = 0; i < n; ++i) {
      own.nearest[i] = std::clamp(squares[i] + squares[own.row] - 2 * own.nearest[i], 0.0, nearest[i]);
      loss += weights[i] * own.nearest[i];
    }
    own.loss = loss;
  };

  std::vector<double> ends(n);
  std::vector<Candidate> candidates(1);
  std::vector<std::size_t> chosen;
  while (chosen.size() < k) {
    between_steps();
    double total = 0;
    for (std::size_t i = 0; i < n; ++i) ends[i] = total += weights[i] * (chosen.empty() ? 1 : nearest[i]);
    if (total == 0) break;
    for (Candidate& own : candidates) own.row = draw_share(ends, random);
    for_pieces(Team(rows.threads(), n, 1024), candidates.size(),
               [&](std::size_t /*part*/, std::size_t c) { weigh(candidates[c]); });
    Candidate& best = *std::ranges::min_element(candidates, {}, &Candidate::loss);
    chosen.push_back(best.row);
    nearest.swap(best.nearest);
    candidates.resize(2 + std::bit_width(k) * 2 / 3);
  }
  return chosen;
}

}  // namespace kmbench::engine::sparse

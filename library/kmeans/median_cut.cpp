#include "library/kmeans/median_cut.hpp"

#include <algorithm>
#include <numeric>
#include <queue>
#include <utility>

#include "library/core/stop.hpp"

namespace kmbench::engine {
namespace {

struct Box {
  std::span<const double*> rows;
  std::vector<double> mean;
  std::size_t column = 0;  ///< the one to cut
  double error = 0;        ///< along that column; 0 when the rows are all equal
};

Box box_of(std::span<const double*> rows, std::size_t d) {
  Box box{rows, std::vector<double>(d)};
  // Measured from the first row, a constant column has exactly its own value as its mean, and no error.
  const double* origin = rows.front();
  for (const double* row : rows) {
    for (std::size_t c = 0; c < d; ++c) box.mean[c] += row[c] - origin[c];
  }
  for (std::size_t c = 0; c < d; ++c) box.mean[c] = origin[c] + box.mean[c] / static_cast<double>(rows.size());
  std::vector<double> errors(d);
  for (const double* row : rows) {
    for (std::size_t c = 0; c < d; ++c) errors[c] += (row[c] - box.mean[c]) * (row[c] - box.mean[c]);
  }
  box.column = static_cast<std::size_t>(std::ranges::max_element(errors) - errors.begin());
  box.error = errors[box.column];
  return box;
}

/// Puts the lower half first and returns its size. Rows at the median stay together, and join the smaller side.
std::size_t halve(const Box& box) {
  std::vector<double> values;
  values.reserve(box.rows.size());
  for (const double* row : box.rows) values.push_back(row[box.column]);
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  const double median = *middle;
  const auto excess = std::accumulate(values.begin(), values.end(), std::ptrdiff_t{0}, [&](auto sum, double value) {
    return sum + int{value > median} - int{value < median};
  });
  // In their old order, since that of std::partition differs between libraries, and the sums would too.
  std::vector<const double*> upper;
  std::size_t lower = 0;
  for (const double* row : box.rows) {
    const bool below = excess > 0 ? row[box.column] <= median : row[box.column] < median;
    (below ? box.rows[lower++] : upper.emplace_back()) = row;
  }
  std::ranges::copy(upper, box.rows.subspan(lower).begin());
  return lower;
}

}  // namespace

std::vector<double> median_cut(std::span<const double> rows, std::size_t d, std::size_t k) {
  std::vector<const double*> order;
  for (std::size_t at = 0; at < rows.size(); at += d) order.push_back(&rows[at]);
  std::vector<Box> boxes{box_of(order, d)};
  std::priority_queue<std::pair<double, std::size_t>> worst;
  worst.emplace(boxes[0].error, 0);
  while (boxes.size() < k && worst.top().first > 0) {
    check_stop();
    const std::size_t index = worst.top().second;
    worst.pop();
    const std::span<const double*> whole = boxes[index].rows;
    const std::size_t lower = halve(boxes[index]);
    boxes[index] = box_of(whole.first(lower), d);
    boxes.push_back(box_of(whole.subspan(lower), d));
    for (const std::size_t half : {index, boxes.size() - 1}) worst.emplace(boxes[half].error, half);
  }
  std::vector<double> means;
  for (const Box& box : boxes) means.insert(means.end(), box.mean.begin(), box.mean.end());
  return means;
}

}  // namespace kmbench::engine

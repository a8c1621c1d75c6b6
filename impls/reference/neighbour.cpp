#include "impls/reference/neighbour.hpp"

#include <algorithm>

namespace kmbench::reference {

Search::Search(const NearestJob& given) : job_(given) {
  if (given.metric != Metric::cosine) return;
  job_.points = points_.scale(given.points);
  if (given.has_queries()) job_.queries = queries_.scale(given.queries);
}

std::vector<double> Search::query(std::size_t row) const {
  const std::size_t d = job_.points.d;
  return job_.asked().visit([&](const auto* x) { return std::vector<double>(x + row * d, x + (row + 1) * d); });
}

double Search::squared_to(const std::vector<double>& query, std::size_t point) const {
  const std::size_t d = job_.points.d;
  return job_.points.visit([&](const auto* x) { return squared_distance(x + point * d, query.data(), d); });
}

std::vector<Found> Search::nearest(std::size_t row, std::size_t count) const {
  const std::size_t n = job_.points.n;
  const std::size_t d = job_.points.d;
  const std::vector<double> own = query(row);
  std::vector<Found> heap;
  job_.points.visit([&](const auto* x) {
    for (std::size_t point = 0; point < n; ++point) {
      const double squared = squared_distance(x + point * d, own.data(), d);
      if ((heap.size() == count && squared >= heap.front().squared) || (!job_.has_queries() && point == row)) continue;
      heap.push_back({squared, point});
      std::ranges::push_heap(heap, std::less());
      if (heap.size() <= count) continue;
      std::ranges::pop_heap(heap, std::less());
      heap.pop_back();
    }
  });
  std::ranges::sort(heap, std::less());
  return heap;
}

}  // namespace kmbench::reference

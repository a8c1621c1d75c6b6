#include "impls/reference/neighbour.hpp"

#include <algorithm>

namespace kmbench::reference {

namespace {

template <class T>
double key_of(const T* point, const double* query, std::size_t d, Metric metric) {
  if (metric != Metric::inner_product) return squared_distance(point, query, d);
  double product = 0;
  for (std::size_t c = 0; c < d; ++c) product += query[c] * static_cast<double>(point[c]);
  return -product;
}

}  // namespace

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
  return job_.points.visit([&](const auto* x) { return key_of(x + point * d, query.data(), d, job_.metric); });
}

std::vector<Found> Search::nearest(std::size_t row, std::size_t count) const {
  const std::size_t n = job_.points.n;
  const std::size_t d = job_.points.d;
  const std::vector<double> own = query(row);
  std::vector<Found> heap;
  job_.points.visit([&](const auto* x) {
    for (std::size_t point = 0; point < n; ++point) {
      const double squared = key_of(x + point * d, own.data(), d, job_.metric);
      if ((heap.size() == count && squared >= heap.front().squared) || !allows(row, point)) continue;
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

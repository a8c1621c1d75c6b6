// A search on the C++ worker kit that takes k, queries and the metric.
#include <cmath>
#include <numeric>

#include "kmbench/worker.hpp"

namespace {

using namespace kmbench::worker;

std::vector<double> as_compared(std::vector<double> rows, const Shape& shape) {
  for (std::size_t at = 0; shape.cosine && at < rows.size(); at += shape.d) {
    double* row = &rows[at];
    const double norm = std::sqrt(std::inner_product(row, row + shape.d, row, 0.0));
    std::transform(row, row + shape.d, row, [&](double value) { return value / norm; });
  }
  return rows;
}

class Sorting final : public Nearest<double> {
 public:
  void solve(const Job<double>& job, Neighbours& answer) override {
    const std::vector<double> points = as_compared(job.points, job);
    const std::vector<double> queries = job.n_queries > 0 ? as_compared(job.queries, job) : points;
    for (std::size_t q = 0; q < queries.size() / job.d; ++q) {
      std::vector<std::pair<double, std::uint32_t>> found;
      for (std::uint32_t i = 0; i < job.n; ++i) {
        double squared = 0;
        for (std::size_t c = 0; c < job.d; ++c) squared += std::pow(queries[q * job.d + c] - points[i * job.d + c], 2);
        if (job.n_queries > 0 || i != q) found.emplace_back(squared, i);
      }
      std::partial_sort(found.data(), found.data() + job.k, found.data() + found.size());
      for (std::size_t rank = 0; rank < job.k; ++rank) {
        answer.neighbours[q * job.k + rank] = found[rank].second;
        answer.distances[q * job.k + rank] = job.cosine ? found[rank].first / 2 : std::sqrt(found[rank].first);
      }
    }
  }
};

}  // namespace

int main() {  // NOLINT(bugprone-exception-escape): only when there is no memory left for a reply
  return serve<Sorting>({"sorts every distance", "float64", "close", false, {"k", "queries", "metric"}});
}

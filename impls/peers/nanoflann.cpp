// `nanoflann`: Blanco and Rai's k-d tree, with the dimension fixed at compile time where it is 2 or 3, built by several
// threads from version 1.5 on, and queried under OpenMP in the tree's own order.
#include <cmath>
#include <cstdint>  // which nanoflann 1.4 forgets
#include <limits>
#include <nanoflann.hpp>
#include <vector>

#include "kmbench/registry.hpp"
#include "library/core/native_types.hpp"

namespace kmbench {
namespace {

constexpr std::size_t leaf_size = 16;
constexpr int any_d = -1;

template <class Real, int D>
struct Cloud {
  const Real* x;
  std::size_t n;
  std::size_t d;

  [[nodiscard]] const Real* row(std::size_t i) const { return x + i * (D == any_d ? d : D); }
  [[nodiscard]] std::size_t kdtree_get_point_count() const { return n; }
  [[nodiscard]] Real kdtree_get_pt(std::size_t i, std::size_t column) const { return row(i)[column]; }
  template <class Box>
  bool kdtree_get_bbox(Box& /*box*/) const {
    return false;
  }
};

/// A result set that keeps the nearest point other than the query, which is cheaper than asking for two.
template <class Real>
struct NearestOther {
  using DistanceType = Real;
  using IndexType = std::uint32_t;

  std::uint32_t self = 0;
  std::uint32_t index = 0;
  Real least = std::numeric_limits<Real>::infinity();

  /// False ends the search: nothing is nearer than a duplicate.
  bool addPoint(Real squared, std::uint32_t other) {
    if (other != self && squared < least) {
      least = squared;
      index = other;
    }
    return least > 0;
  }
  [[nodiscard]] Real worstDist() const { return least; }
  [[nodiscard]] bool full() const { return true; }
  void sort() const {}
};

template <class Tree, class Real, class Order>
void search_k(const Tree& tree, const Real* asked, const Order& order, const NearestJob& job, NearestAnswer& answer) {
  const std::size_t self = job.has_queries() ? 0 : 1;
#pragma omp parallel num_threads(job.threads)
  {
    std::vector<std::uint32_t> indices(job.k + self);
    std::vector<Real> squares(job.k + self);
#pragma omp for schedule(dynamic, 256)
    for (std::size_t at = 0; at < job.asked().n; ++at) {
      const std::size_t row = job.has_queries() ? at : order[at];
      static_cast<void>(tree.knnSearch(asked + row * job.points.d, indices.size(), indices.data(), squares.data()));
      // A duplicate may come before the point itself, and then takes its place.
      for (std::size_t rank = 0; rank < job.k; ++rank) {
        const std::uint32_t index = indices[rank + self];
        answer.neighbours[row * job.k + rank] = self == 1 && index == row ? indices[0] : index;
        answer.distances[row * job.k + rank] = std::sqrt(squares[rank + self]);
      }
    }
  }
}

template <int D, class Real>
void search_in(const Real* x, const NearestJob& job, NearestAnswer& answer) {
  using Source = Cloud<Real, D>;
  using Tree = nanoflann::KDTreeSingleIndexAdaptor<nanoflann::L2_Simple_Adaptor<Real, Source>, Source, D>;
  const Source cloud{x, job.points.n, job.points.d};
  nanoflann::KDTreeSingleIndexAdaptorParams settings(leaf_size);
#if NANOFLANN_VERSION >= 0x150
  settings.n_thread_build = static_cast<unsigned>(job.threads);
  const Tree tree(static_cast<int>(cloud.d), cloud, settings);
  const auto& order = tree.vAcc_;
#else
  const Tree tree(static_cast<int>(cloud.d), cloud, settings);
  const auto& order = tree.vAcc;
#endif
  if (job.has_queries()) {
    const auto queries =
        visit_native(job.queries, [&](const auto* q) { return std::vector<Real>(q, q + job.queries.n * cloud.d); });
    return search_k(tree, queries.data(), order, job, answer);
  }
  if (job.k > 1) return search_k(tree, x, order, job, answer);
#pragma omp parallel for num_threads(job.threads) schedule(dynamic, 1024)
  for (std::size_t at = 0; at < cloud.n; ++at) {
    NearestOther<Real> found{order[at], order[at] == 0 ? 1U : 0U};
    tree.findNeighbors(found, cloud.row(found.self), {});
    answer.neighbours[found.self] = found.index;
    answer.distances[found.self] = std::sqrt(static_cast<double>(found.least));
  }
}

template <class Real>
void search_reals(const Real* x, const NearestJob& job, NearestAnswer& answer) {
  switch (job.points.d) {
    case 2: return search_in<2>(x, job, answer);
    case 3: return search_in<3>(x, job, answer);
    default: return search_in<any_d>(x, job, answer);
  }
}

void search(const NearestJob& job, NearestAnswer& answer) {
  visit_native(job.points, [&](const auto* x) {
    if constexpr (std::is_floating_point_v<Pointee<decltype(x)>>) {
      search_reals(x, job, answer);
    } else {
      search_reals(std::vector<float>(x, x + job.points.n * job.points.d).data(), job, answer);
    }
  });
}

Needs needs(const Shape& shape) {
  if (shape.d > 32 && (shape.k > 1 || shape.queries > 0))
    return {"a k-d tree prunes next to nothing in more than 32 columns"};
  return {.host_bytes = shape.n * (24 + (is_whole(shape.type) ? shape.d * sizeof(float) : 0))};
}

const Registration registration({
    .name = "nanoflann",
    .source = "nanoflann",
    .summary = NANOFLANN_VERSION >= 0x150 ? "a k-d tree, built and queried in parallel"
                                          : "a k-d tree, built on one thread (before 1.5) and queried in parallel",
    .precision = Precision::float32,
    .promise = Verdict::close,
    .needs = needs,
    .make = nearest_function<search>,
    .supports = {"k", "queries"},
});

}  // namespace
}  // namespace kmbench

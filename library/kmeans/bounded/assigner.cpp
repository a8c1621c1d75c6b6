// An upper bound alone often binds only a few clusters. Then a point whose nearest centre is any other stays there, and
// only the crowded clusters' points are balanced, as if the others had no bound. If one of those overflows, it counts
// as crowded too, and the balancing is done again. Otherwise all the points are balanced.
#include "library/kmeans/bounded/assigner.hpp"

#include <fmt/core.h>

#include "library/core/unit_length.hpp"
#include "library/kmeans/bounded/balancer.hpp"
#include "library/kmeans/fit.hpp"
#include "library/kmeans/passes.hpp"
#include "library/neighbors/search.hpp"

namespace kmbench::engine {
namespace {

class BoundedAssigner final : public Assigner {
 public:
  BoundedAssigner(const Job& job, JobRows& rows, SizeBounds bounds)
      : job_(job),
        rows_(rows),
        bounds_(bounds),
        prices_(job.k),
        points_(job.context->prepare(
            {job.points.data, job.points.type, job.points.n, job.points.d, 0, job.kernels->memory()}, rows.threads())) {
  }

  void assign(const Step& step) override {
    RowKernels& kernels = *job_.kernels;
    job_.known_centres = {};
    if (!of_all_ && (bounds_.least > 0 || job_.k <= most_listed_centres || !balance_crowded(!step.summing)))
      of_all_ = make_balancer({job_, *points_, bounds_, {}, prices_, labels_});
    if (of_all_) of_all_->balance(!step.summing);
    deliver_labels(kernels, as_labels(labels_), Memory::host, job_.labels, kernels.memory());
    if (!step.summing) return;
    kernels.clear(job_.state.sums, job_.k * job_.layout->stride() * sizeof(std::uint64_t));
    add_piece(rows_, {0, job_.points, job_.state.centres, job_.labels}, *job_.layout, job_.k, job_.state.sums);
  }

 private:
  static Labels as_labels(std::span<std::uint32_t> labels) { return {labels.data(), sizeof labels[0], labels.size()}; }

  /// Writes them to `nearest_`, and returns the clusters' sizes.
  std::vector<std::size_t> find_nearest() {
    RowKernels& kernels = *job_.kernels;
    nearest_.resize(job_.points.n);
    std::vector<std::size_t> sizes(job_.k);
    label_pieces(rows_, job_.state.centres, job_.k, {}, {}, [&](const LabelledPiece& piece) {
      deliver_labels(kernels, piece.labels, kernels.memory(), rows_of(as_labels(nearest_), piece.first, piece.labels.n),
                     Memory::host);
      std::ranges::transform(sizes, kernels.count(piece.labels, nullptr, job_.k), sizes.begin(), std::plus());
    });
    return sizes;
  }

  /// Returns false, and leaves the labels, if the crowded clusters hold too many of the points.
  bool balance_crowded(bool is_last) {
    const std::vector<std::size_t> nearest_sizes = find_nearest();
    std::vector<std::uint8_t> crowded(job_.k);
    std::vector<std::size_t> sizes = nearest_sizes;
    std::vector<std::size_t> moved;
    std::vector<std::uint32_t> own;
    while (std::ranges::max(sizes) > bounds_.most) {
      for (std::size_t j = 0; j < job_.k; ++j)
        crowded[j] |= prices_[j] > 0 || sizes[j] > bounds_.most - bounds_.most / 32 ? 1 : 0;
      moved.clear();
      for (std::size_t i = 0; i < nearest_.size(); ++i) {
        if (crowded[nearest_[i]] != 0) moved.push_back(i);
      }
      if (moved.size() > nearest_.size() / 3) return false;
      own.resize(labels_.empty() ? 0 : moved.size());
      for (std::size_t at = 0; at < own.size(); ++at) own[at] = labels_[moved[at]];
      const RowSubset subset(*job_.context, *points_, moved, rows_.threads());
      make_balancer({job_, subset.data(), bounds_, crowded, prices_, own})->balance(is_last);
      for (std::size_t j = 0; j < job_.k; ++j) sizes[j] = crowded[j] != 0 ? 0 : nearest_sizes[j];
      for (const std::uint32_t j : own) ++sizes[j];
    }
    for (std::size_t at = 0; at < moved.size(); ++at) nearest_[moved[at]] = own[at];
    labels_.swap(nearest_);
    return true;
  }

  const Job& job_;
  JobRows& rows_;
  SizeBounds bounds_;
  std::vector<double> prices_;
  std::vector<std::uint32_t> labels_;
  std::vector<std::uint32_t> nearest_;
  std::unique_ptr<Prepared> points_;
  std::unique_ptr<Balancer> of_all_;
};

}  // namespace

void require_bounded_fit(const JobRows& rows) {
  if (rows.ranks() != nullptr) throw InputError("bounds on size need all the rows in one process; leave them out");
  const std::size_t bytes = rows.shape().n * ((rows.shape().d + 1) * size_of(unit_type(rows.shape().type)) + 600);
  if (rows.fits_whole(bytes)) return;
  throw Declined(
      fmt::format("bounds on size need all the rows in memory and {} MiB more, and there is less", (bytes >> 20) + 1));
}

std::unique_ptr<Assigner> bounded_assigner(const Job& job, JobRows& rows, SizeBounds bounds) {
  return std::make_unique<BoundedAssigner>(job, rows, bounds);
}

}  // namespace kmbench::engine

// `tensor` and `filtered`, the general strategies. A point is skipped, unread, until the centres have drifted far
// enough to change its label (Hamerly, 2010). The other points are scored against every centre as a matrix product, and
// near-ties are rechecked in float64. `filtered` takes the product in float32, and `tensor` as three float16 products
// on the tensor cores.
//
// Unlike on the CPU, far values are not clamped. One such as 1e37 makes the other points' scores underflow, so they are
// all rechecked and the fit is far slower.
//
// This is the host side. An assignment is four kernels: pack the centres, list the active points, score them, and
// recheck and move those that may have changed.
#include <cstring>

#include "library/core/cuda/gpu.hpp"
#include "library/distance/cuda/tensor_bound.hpp"
#include "library/kmeans/cuda/pass.hpp"
#include "library/kmeans/cuda/strategies.hpp"

namespace kmbench::engine::gpu {
namespace {

/// With none of its arrays yet.
ScoreTable score_table_for(const Job& job, const FilterFrame& frame) {
  return {.points = job.points,
          .k = static_cast<unsigned>(job.k),
          .padded_k = cuda::blocks_for(job.k, centre_multiple) * centre_multiple,
          .scale = frame.scale,
          .bound = frame.bound,
          .width = static_cast<unsigned>(frame.kept.size())};
}

class FilteredAssigner final : public Assigner {
 public:
  FilteredAssigner(const Job& job, const FilterFrame& frame, const ScoreTable& table)
      : job_(job), gpu_(gpu_of(job)), pass_{table}, points_(gpu_) {
    const std::size_t d = job.points.d;
    pass_.state = job.state;
    pass_.weights = job.weights;
    pass_.stride = job.layout != nullptr ? static_cast<unsigned>(job.layout->stride()) : 0;
    pass_.most_squares =
        job.radius > 0 ? std::max(static_cast<float>(0.99 * std::pow(job.radius * frame.scale, 2)), 0x1p-126F) : 0;

    std::vector<unsigned> places(2 * d, pass_.width);
    std::ranges::copy(frame.kept, places.begin());
    for (unsigned slot = 0; slot < pass_.width; ++slot) places[d + frame.kept[slot]] = slot;
    std::vector<double> constants = frame.offsets;
    constants.resize(2 * d);
    std::memcpy(&constants[d], places.data(), d * sizeof(double));
    constants_ = cuda::Array<double>(gpu_, std::span<const double>{constants});
    pass_.offsets = constants_.get();
    pass_.kept = reinterpret_cast<const unsigned*>(constants_.get() + d);
    pass_.slots = pass_.kept + d;

    // One allocation and one clearing for all the rest.
    cleared_ = cuda::Array<std::byte>(gpu_, lay_out(0));
    lay_out(reinterpret_cast<std::uintptr_t>(cleared_.get()));
    cleared_.zero();
    queue_tables(gpu_, pass_);
  }

  void assign(const Step& step) override {
    static_cast<Step&>(pass_) = step;
    if (step.first) {
      take_points();
    } else {
      queue_tables(gpu_, pass_);
      queue_active(gpu_, pass_);
    }
    filter_(pass_);
    queue_relabel(gpu_, pass_);
  }

  void forget_points() override { points_.clear(); }

  [[nodiscard]] Traits traits() const override {
    return {
        .rounds_at_once = 24,
        .round_seconds = 1e-12 * static_cast<double>(job_.points.n * job_.points.d) * static_cast<double>(job_.k + 32)};
  }

 private:
  /// Places the arrays from `address` on, and returns where they end.
  std::uintptr_t lay_out(std::uintptr_t address) {
    const auto place = [&]<class T>(T*& array, std::size_t size) {
      array = reinterpret_cast<T*>(address);  // NOLINT(*-int-to-ptr): the host never follows it
      address += (size * sizeof(T) + 255) / 256 * 256;
    };
    const std::size_t d = pass_.points.d;
    place(pass_.scores, (d + column_multiple) * pass_.padded_k);
    place(pass_.halves, std::size_t{pass_.padded_k} * pass_.steps * 32);
    place(pass_.drift, pass_.padded_k);
    place(pass_.columns, d * pass_.k);
    place(pass_.lengths, 1);
    return address;
  }

  void take_points() {
    const std::size_t n = job_.points.n;
    pass_.points = job_.points;
    pass_.labels = job_.labels;
    pass_.changes = points_.add<Change>(n);
    if (pass_.summing) {
      pass_.drift_limits = points_.add<float>(n);
      pass_.active = points_.add<unsigned>(n);
    }
    if (filter_) job_.kernels->clear(pass_.lengths, sizeof(ListLengths));
    filter_ = pass_.steps > 0 ? tensor_filter(gpu_, pass_) : tiled_filter(gpu_, pass_);
  }

  const Job& job_;
  Gpu& gpu_;
  Pass pass_;
  Filter filter_;
  cuda::Arrays points_;
  cuda::Array<double> constants_;
  cuda::Array<std::byte> cleared_;
};

}  // namespace

std::unique_ptr<Assigner> tensor_assigner(const Job& job) {
  const FilterFrame frame = job.frame(true);
  ScoreTable table = score_table_for(job, frame);
  if (!has_tensor_code() ||
      !scale_for_tensor_cores(table, job.host_centres(), frame, job.columns, job.rules.integer_centroids))
    return nullptr;
  return std::make_unique<FilteredAssigner>(job, frame, table);
}

std::unique_ptr<Assigner> filtered_assigner(const Job& job) {
  const FilterFrame frame = job.frame(true);
  return std::make_unique<FilteredAssigner>(job, frame, score_table_for(job, frame));
}

}  // namespace kmbench::engine::gpu

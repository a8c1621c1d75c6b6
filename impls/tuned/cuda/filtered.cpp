// The general strategy's host side. A round is four kernels: list the points that wake, filter them, settle and move
// those that may have changed, and update the centres. Rounds are queued in batches; the stop test runs on the GPU, and
// kernels queued after it has passed return at once.
#include <cstring>

#include "impls/support/cuda.hpp"
#include "impls/tuned/cuda/pass.hpp"
#include "impls/tuned/cuda/staging.hpp"
#include "impls/tuned/cuda/strategies.hpp"

namespace kmbench::tuned::gpu {
namespace {

constexpr int batch = 24;

/// A Pass, and the device memory behind it.
class Tables {
 public:
  Tables(const Shard& job, const Resident& data, std::span<const ColumnRange> columns)
      : wake_at_(data.points.n), awake_(data.points.n), changes_(data.points.n) {
    const SumLayout layout(columns, job.all_points());
    FilterFrame frame(job, columns);
    frame.drop_narrow_columns(job, columns);
    const std::size_t d = data.points.d;
    pass_ = {.points = data.points,
             .labels = data.labels,
             .k = static_cast<unsigned>(job.k()),
             .padded_k = cuda::blocks_for(job.k(), centre_multiple) * centre_multiple,
             .integer_centroids = job.integer_centroids,
             .scale = frame.scale,
             .bound = frame.bound,
             .width = static_cast<unsigned>(frame.kept.size()),
             .format = layout.format,
             .stride = static_cast<unsigned>(layout.stride()),
             .centres = data.centres,
             .wake_at = wake_at_.get(),
             .awake = awake_.get(),
             .changes = changes_.get()};
    choose_tensor_cores(pass_, job, frame, columns);

    std::vector<double> constants = frame.offsets;
    constants.insert(constants.end(), layout.bases.begin(), layout.bases.end());
    constants.insert(constants.end(), layout.anchors.begin(), layout.anchors.end());
    std::vector<unsigned> places(2 * d, pass_.width);
    std::ranges::copy(frame.kept, places.begin());
    for (unsigned slot = 0; slot < pass_.width; ++slot) places[d + frame.kept[slot]] = slot;
    constants.resize(constants.size() + d);
    std::memcpy(&constants[constants.size() - d], places.data(), d * sizeof(double));
    constants_ = cuda::Buffer<double>(std::span<const double>{constants});
    pass_.kept = reinterpret_cast<const unsigned*>(constants_.get() + constants.size() - d);
    pass_.slots = pass_.kept + d;
    pass_.offsets = constants_.get();
    pass_.bases = pass_.offsets + d;
    pass_.anchors = pass_.bases + d;

    // One allocation and one clearing for all the rest.
    cleared_ = cuda::Buffer<std::byte>(lay_out(0, job.ranks != nullptr));
    lay_out(reinterpret_cast<std::uintptr_t>(cleared_.get()), job.ranks != nullptr);
    cleared_.zero();
    queue_update(pass_, false);
  }

  [[nodiscard]] const Pass& pass() const { return pass_; }

 private:
  /// Places the arrays from `address` on, and returns where they end.
  std::uintptr_t lay_out(std::uintptr_t address, bool own_totals) {
    const auto place = [&]<class T>(T*& array, std::size_t size) {
      array = reinterpret_cast<T*>(address);  // NOLINT(*-int-to-ptr): the host never follows it
      address += (size * sizeof(T) + 255) / 256 * 256;
    };
    const std::size_t d = pass_.points.d;
    place(pass_.scores, (d + column_multiple) * pass_.padded_k);
    place(pass_.halves, std::size_t{pass_.padded_k} * pass_.steps * 32);
    place(pass_.moves, pass_.padded_k);
    place(pass_.wear, pass_.padded_k);
    place(pass_.columns, d * pass_.k);
    place(pass_.progress, 1);
    place(pass_.sums, pass_.sum_count());
    pass_.totals = pass_.sums;
    if (own_totals) place(pass_.totals, pass_.sum_count());
    return address;
  }

  Pass pass_;
  cuda::Buffer<float> wake_at_;
  cuda::Buffer<unsigned> awake_;
  cuda::Buffer<Change> changes_;
  cuda::Buffer<double> constants_;
  cuda::Buffer<std::byte> cleared_;
};

}  // namespace

void cluster_filtered(const Shard& job, const Resident& data, std::span<const ColumnRange> columns,
                      KMeansAnswer& answer) {
  const Tables tables(job, data, columns);
  Pass pass = tables.pass();
  const Filter filter = pass.steps > 0 ? tensor_filter(pass) : tiled_filter(pass);

  Progress progress{};
  for (int left = job.max_iter - answer.iterations; pass.summing && progress.converged == 0;) {
    for (int queued = 0; queued < (job.ranks != nullptr ? 1 : batch) && pass.summing; ++queued, --left) {
      pass.summing = left > 0;
      if (!pass.first) queue_wake(pass);
      filter(pass);
      queue_relabel(pass);
      if (pass.summing && job.ranks != nullptr)
        add_across<std::uint64_t>(*job.ranks, pass.sums, pass.totals, pass.sum_count());
      if (pass.summing) queue_update(pass, true);
      pass.first = false;
    }
    cuda::check_launch("a round");
    download({{&progress, pass.progress, sizeof progress}}, 1);
  }
  answer.iterations += progress.rounds;
  answer.converged = progress.converged != 0;
}

}  // namespace kmbench::tuned::gpu

// The general strategy's host side: lay out the tables, then queue rounds in batches. The stop test runs on the GPU,
// and kernels queued after it has passed return at once.
#include "impls/tuned/cuda/staging.hpp"
#include "impls/tuned/cuda/strategies.hpp"
#include "impls/tuned/cuda/update.cuh"

namespace kmbench::tuned::gpu {
namespace {

constexpr unsigned threads = 256;
constexpr int batch = 32;
constexpr std::size_t max_shared_sums = (std::size_t{16} << 10) / sizeof(Sum);

/// While the sums are empty no centre moves, so with `closes` false this only fills the tables.
__global__ void update_kernel(const __grid_constant__ Pass pass, bool closes) {
  if (pass.progress->converged != 0) return;
  update_centres(pass, cuda::thread_index(), cuda::thread_count());
  if (closes && is_last_block(pass.progress)) close_round(pass);
}

void queue_update(const Pass& pass, bool closes) {
  update_kernel<<<grid_for(std::size_t{pass.padded_k} * lanes_for(pass.points.d), threads, 4), threads>>>(pass, closes);
}

/// A Pass, and the device memory behind it.
class Tables {
 public:
  Tables(const KMeansJob& job, const Resident& data, std::span<const ColumnRange> columns) {
    const SumLayout layout(columns, data.points.n);
    const FilterFrame frame(job, columns);
    const std::size_t d = data.points.d;
    pass_ = {.points = data.points,
             .labels = data.labels,
             .k = static_cast<unsigned>(job.k()),
             .padded_k = cuda::blocks_for(job.k(), centre_multiple) * centre_multiple,
             .integer_centroids = job.integer_centroids,
             .scale = frame.scale,
             .bound = frame.bound,
             .format = layout.format,
             .stride = static_cast<unsigned>(layout.stride()),
             .centres = data.centres};
    pass_.shared_sums = pass_.sum_count() <= max_shared_sums;
    pass_.updates = std::size_t{pass_.padded_k} * lanes_for(d) <= 2 * threads;

    std::vector<double> constants = frame.offsets;
    constants.insert(constants.end(), layout.bases.begin(), layout.bases.end());
    constants.insert(constants.end(), layout.anchors.begin(), layout.anchors.end());
    constants_ = cuda::Buffer<double>(std::span<const double>{constants});
    pass_.offsets = constants_.get();
    pass_.bases = pass_.offsets + d;
    pass_.anchors = pass_.bases + d;

    // One allocation and one clearing for all the rest, in 8-byte words.
    const std::size_t score_rows = 1 + std::size_t{cuda::blocks_for(d, column_multiple)} * column_multiple;
    const std::size_t float_words = (score_rows + 2) * pass_.padded_k / 2;
    cleared_ = cuda::Buffer<Sum>(float_words + job.start.size() + pass_.sum_count() + sizeof(Progress) / sizeof(Sum));
    cleared_.zero();
    pass_.scores = reinterpret_cast<float*>(cleared_.get());
    pass_.moves = pass_.scores + score_rows * pass_.padded_k;
    pass_.wear = suits_low_d(pass_) ? nullptr : pass_.moves + pass_.padded_k;
    pass_.columns = reinterpret_cast<double*>(cleared_.get() + float_words);
    pass_.sums = cleared_.get() + float_words + job.start.size();
    pass_.progress = reinterpret_cast<Progress*>(pass_.sums + pass_.sum_count());
    queue_update(pass_, false);
  }

  [[nodiscard]] const Pass& pass() const { return pass_; }

 private:
  Pass pass_;
  cuda::Buffer<double> constants_;
  cuda::Buffer<Sum> cleared_;
};

}  // namespace

void cluster_filtered(const KMeansJob& job, const Resident& data, std::span<const ColumnRange> columns,
                      KMeansAnswer& answer) {
  const Tables tables(job, data, columns);
  Pass pass = tables.pass();
  const Assignment assign = suits_low_d(pass) ? low_d_assignment(pass) : tiled_assignment(pass);

  Progress progress{};
  for (int left = job.max_iter - answer.iterations; pass.summing && progress.converged == 0;) {
    for (int queued = 0; queued < batch && pass.summing; ++queued, --left) {
      pass.summing = left > 0;
      assign(pass);
      if (pass.summing && !pass.updates) queue_update(pass, true);
      pass.first = false;
    }
    cuda::check_launch("a round");
    download({{&progress, pass.progress, sizeof progress}}, 1);
  }
  answer.iterations += progress.rounds;
  answer.converged = progress.converged != 0;
}

}  // namespace kmbench::tuned::gpu

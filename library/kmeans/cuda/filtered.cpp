// The host side of `tensor` and `filtered`, which differ only in their scorer. A round is four kernels: list the active
// points, score them, recheck and move those that may have changed, and update the centres. Rounds are queued in
// batches; the stop test runs on the GPU, and kernels queued after it has passed return at once.
#include <cstring>

#include "library/core/cuda/gpu.hpp"
#include "library/distance/cuda/tensor_bound.hpp"
#include "library/kmeans/cuda/means.hpp"
#include "library/kmeans/cuda/pass.hpp"
#include "library/kmeans/cuda/strategies.hpp"

namespace kmbench::engine::gpu {
namespace {

constexpr int batch = 24;
constexpr int watched_batch = 2;

/// With none of its arrays yet.
ScoreTable score_table_for(const Job& job) {
  const FilterFrame& frame = job.reduced_frame();
  return {.points = job.points,
          .k = static_cast<unsigned>(job.k()),
          .padded_k = cuda::blocks_for(job.k(), centre_multiple) * centre_multiple,
          .scale = frame.scale,
          .bound = frame.bound,
          .width = static_cast<unsigned>(frame.kept.size())};
}

/// A Pass, and the device memory behind it.
class Tables {
 public:
  Tables(Gpu& gpu, const Job& job, const ScoreTable& table, const KMeansAnswer& answer)
      : pass_{table, answer.labels, job.integer_centroids, job.weights_or_null()},
        drift_limits_(gpu, job.points.n),
        active_(gpu, job.points.n),
        changes_(gpu, job.points.n) {
    const SumLayout layout = job.sum_layout();
    const FilterFrame& frame = job.reduced_frame();
    const std::size_t d = job.points.d;
    pass_.shape = static_cast<const SumShape&>(layout);
    pass_.stride = static_cast<unsigned>(layout.stride());
    pass_.centres = answer.centres.data();
    pass_.drift_limits = drift_limits_.get();
    pass_.active = active_.get();
    pass_.changes = changes_.get();

    std::vector<double> constants = frame.offsets;
    constants.insert(constants.end(), layout.bases.begin(), layout.bases.end());
    constants.insert(constants.end(), layout.anchors.begin(), layout.anchors.end());
    std::vector<unsigned> places(2 * d, pass_.width);
    std::ranges::copy(frame.kept, places.begin());
    for (unsigned slot = 0; slot < pass_.width; ++slot) places[d + frame.kept[slot]] = slot;
    constants.resize(constants.size() + d);
    std::memcpy(&constants[constants.size() - d], places.data(), d * sizeof(double));
    constants_ = cuda::Array<double>(gpu, std::span<const double>{constants});
    pass_.kept = reinterpret_cast<const unsigned*>(constants_.get() + constants.size() - d);
    pass_.slots = pass_.kept + d;
    pass_.offsets = constants_.get();
    pass_.bases = pass_.offsets + d;
    pass_.anchors = pass_.bases + d;

    // One allocation and one clearing for all the rest.
    cleared_ = cuda::Array<std::byte>(gpu, lay_out(0, job.ranks != nullptr));
    lay_out(reinterpret_cast<std::uintptr_t>(cleared_.get()), job.ranks != nullptr);
    cleared_.zero();
    queue_update(gpu, pass_, false);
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
    place(pass_.drift, pass_.padded_k);
    place(pass_.columns, d * pass_.k);
    place(pass_.progress, 1);
    place(pass_.sums, pass_.sum_count());
    pass_.totals = pass_.sums;
    if (own_totals) place(pass_.totals, pass_.sum_count());
    return address;
  }

  Pass pass_;
  cuda::Array<float> drift_limits_;
  cuda::Array<unsigned> active_;
  cuda::Array<Change> changes_;
  cuda::Array<double> constants_;
  cuda::Array<std::byte> cleared_;
};

void run_passes(const Job& job, const ScoreTable& table, KMeansAnswer& answer) {
  Gpu& gpu = gpu_of(job);
  const Tables tables(gpu, job, table, answer);
  Pass pass = tables.pass();
  const Filter filter = pass.steps > 0 ? tensor_filter(gpu, pass) : tiled_filter(gpu, pass);
  const double round_seconds =
      1e-12 * static_cast<double>(job.points.n * job.points.d) * static_cast<double>(job.k() + 32);
  const int unranked = job.context->is_watched(batch * round_seconds) ? watched_batch : batch;
  const int at_once = job.ranks != nullptr || job.inspects_rounds() ? 1 : unranked;
  std::optional<DeviceMeans> with_options;
  if (job.has_options()) with_options.emplace(job);

  Progress progress{};
  for (int made = answer.iterations; pass.summing && progress.converged == 0;) {
    for (int queued = 0; queued < at_once && pass.summing; ++queued) {
      pass.summing = made < job.round_limit();
      made += pass.summing ? 1 : 0;
      if (!pass.first) queue_active(gpu, pass);
      filter(pass);
      queue_relabel(gpu, pass);
      if (pass.summing && job.ranks != nullptr)
        add_across<std::uint64_t>(job, pass.sums, pass.totals, pass.sum_count());
      if (pass.summing && with_options) pass.given = with_options->take(pass.totals, pass.centres, made);
      if (pass.summing) queue_update(gpu, pass, true);
      pass.first = false;
    }
    cuda::check_launch("a round");
    gpu.download({{&progress, pass.progress, sizeof progress}});
    job.report(answer.iterations + progress.rounds);
  }
  answer.iterations += progress.rounds;
  answer.converged = progress.converged != 0;
}

}  // namespace

bool cluster_tensor(const Job& job, KMeansAnswer& answer) {
  ScoreTable table = score_table_for(job);
  if (!has_tensor_code() || !scale_for_tensor_cores(table, job, job.reduced_frame(), job.columns)) return false;
  run_passes(job, table, answer);
  return true;
}

bool cluster_filtered(const Job& job, KMeansAnswer& answer) {
  run_passes(job, score_table_for(job), answer);
  return true;
}

}  // namespace kmbench::engine::gpu

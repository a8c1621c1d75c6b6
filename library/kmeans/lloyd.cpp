#include "library/kmeans/lloyd.hpp"

#include "library/core/cuda/card.hpp"
#include "library/core/unit_length.hpp"
#include "library/kmeans/means.hpp"
#include "library/kmeans/passes.hpp"
#include "library/kmeans/strategy.hpp"

namespace kmbench::engine {
namespace {

/// Each round labels every piece afresh and adds it to the sums. It adds across the ranks once a round, as the
/// strategies for more than one column do.
std::string run_in_chunks(const Job& job, KMeansAnswer& answer) {
  JobRows& rows = *job.rows;
  const SumLayout layout = job.sum_layout();
  Means means(job, layout);
  std::string used;
  while (!answer.converged) {
    std::optional<PieceSums> sums;
    if (answer.iterations < job.round_limit()) sums.emplace(rows, layout, job.k());
    used = label_pieces(rows, answer.centres, job.strategy, [&](const LabelledPiece& piece) {
      if (sums) sums->add(piece);
      rows.kernels().download(rows_of(answer.labels, piece.first, 0).data, piece.labels.data, piece.labels.bytes());
    });
    if (!sums) break;
    const std::vector<std::uint64_t> totals = sums->totals();
    sums.reset();
    answer.converged = !means.move_all(totals.data(), answer.centres, answer.iterations + 1);
    job.report(++answer.iterations);
  }
  return used.empty() ? "in chunks" : used + " in chunks";
}

bool needs_chunks(const Job& job) {
  const bool chunked = !job.rows->fits_whole(working_bytes(job.context->backend(), shape_of(job)));
  // With one column the strategies add up other things, and any may decline when it is forced. So the ranks must agree.
  return job.ranks != nullptr && (job.points.d == 1 || job.is_forced()) ? job.ranks->any(chunked) : chunked;
}

}  // namespace

KMeansAnswer& Lloyd::working_answer(std::span<const double> start) {
  std::ranges::copy(start, answer_.centres.begin());
  return answer_;
}

std::string Lloyd::run(Job& job, KMeansAnswer& answer) {
  job.points = job.rows->whole();
  return run_strategies(Backend::cpu, job, answer);
}

void Lloyd::solve() {
  Job job = job_;
  job.report(0);
  job.columns = job.rows->columns();
  job.weight_range = job.rows->weight_range();
  if (job.tol > 0 && job.max_iter > 0) job.least_movement = job.tol * mean_variance(*job.rows);
  std::vector<double> unit_start(job.metric == Metric::cosine ? job.start.size() : 0);
  for (std::size_t at = 0; at < unit_start.size(); at += job.points.d)
    scale_to_unit_length(&job.start[at], job.points.d, &unit_start[at]);
  if (!unit_start.empty()) job.start = unit_start;

  // The strategies multiply weights and values in float64.
  in_chunks_ = in_chunks_ || (job.weight_range != nullptr && job.sum_layout().has_tiny_products);
  KMeansAnswer& answer = in_chunks_ ? Lloyd::working_answer(job.start) : working_answer(job.start);
  answer.iterations = 0;
  answer.converged = false;
  strategy_ = in_chunks_ ? run_in_chunks(job, answer) : run(job, answer);
  if (job.settled_after) answer.converged = true;
}

std::unique_ptr<Lloyd> make_lloyd(const KMeansJob& job, JobRows& rows, KMeansAnswer& answer,
                                  std::optional<int> restart) {
  Job own{job, &rows.context(), rows.ranks(), restart};
  own.points = rows.shape();
  own.weights = rows.weights();
  own.rows = &rows;
  if (needs_chunks(own)) return std::make_unique<Lloyd>(own, answer, true);
  if constexpr (built_with_cuda) {
    if (rows.context().backend() == Backend::cuda) return gpu::make_device_lloyd(own, answer);
  }
  return std::make_unique<Lloyd>(own, answer);
}

}  // namespace kmbench::engine

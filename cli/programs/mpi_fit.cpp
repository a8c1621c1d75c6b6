#include "cli/programs/mpi_fit.hpp"

#include <fmt/core.h>

#include "bench/support/console.hpp"
#include "bench/support/names.hpp"
#include "cli/apply/cluster.hpp"
#include "cli/apply/fit.hpp"
#include "datasets/npy.hpp"
#include "impls/tuned/mpi/deal.hpp"
#include "impls/tuned/mpi/rank_solver.hpp"

namespace kmbench::bench {
namespace {

data::Table read_rows(const data::Blob& file, const FitRequest& request, std::size_t first, std::size_t last) {
  data::Table rows = data::parse_npy(file, request.file, first, last);
  if (request.read.columns.empty()) return rows;
  return data::take_columns(rows, data::find_columns(request.read.columns, Strings(rows.d)));
}

/// All at once, so that a table which had to be copied is read once, and is gone before the clustering.
std::vector<engine::Start> choose_starts(const Points& points, const FitOptions& options, int attempts, int threads) {
  const auto method = named<engine::StartMethod>(options.init, "start");
  std::vector<engine::Start> starts(static_cast<std::size_t>(attempts));
  for (std::size_t attempt = 0; attempt < starts.size(); ++attempt)
    starts[attempt] = engine::choose_start(points, options.k, method, options.seed + attempt, threads);
  return starts;
}

template <class T>
void add_up(std::span<T> values, MPI_Datatype type) {
  mpi::check(MPI_Allreduce(MPI_IN_PLACE, values.data(), static_cast<int>(values.size()), type, MPI_SUM, MPI_COMM_WORLD),
             "adding up");
}

/// Its labels are this rank's; all else is of the whole table.
Fit fit_shard(const KMeansJob& job, std::size_t n) {
  Fit fit{KMeansResult(job), "tuned-mpi"};
  tuned::RankSolver solver(job, n, fit);
  solver.load();
  solver.solve();
  solver.fetch();
  fit.strategy = solver.strategy_used();
  fit.inertia = inertia(job.points, fit.centres, fit.labels, job.threads);
  fit.counts = cluster_sizes(fit.labels, job.k());
  add_up(std::span(&fit.inertia, 1), MPI_DOUBLE);
  add_up(std::span(fit.counts), MPI_UINT64_T);
  // A sum of floating-point numbers may differ between ranks, which must all keep the same restart.
  mpi::broadcast(std::span(&fit.inertia, 1));
  return fit;
}

void report_all(const FitRequest& request, Fit& fit, const KMeansJob& job, std::size_t n) {
  const bool leads = mpi::world().rank == 0;
  std::vector<std::byte> labels(leads && !request.labels.empty() ? n * fit.labels.width : 0);
  if (!request.labels.empty()) tuned::Deal(n).gather(fit.labels.data, labels.data(), fit.labels.width);
  if (!leads) return;
  fit.labels = {labels.data(), fit.labels.width, n};
  for (std::string& notice : notices(job, fit, fit.counts)) fit.notices.push_back(std::move(notice));
  report_fit(request, fit, {});
}

}  // namespace

void fit_across_ranks(const FitRequest& request) {
  const FitOptions& options = request.fit;
  const int rank = mpi::world().rank;
  if (rank == 0) check_fit_outputs(request);
  const data::Blob file = data::read_file(request.file);
  if (!data::is_npy(file.bytes))
    throw InputError(
        fmt::format("{}: tuned-mpi reads only .npy files, of which each rank takes its own rows", request.file));
  const std::size_t n = data::npy_shape(file, request.file).n;
  const std::size_t first = tuned::shard_start(n, rank);
  const data::Table shard = read_rows(file, request, first, tuned::shard_start(n, rank + 1));
  const std::optional<data::NamedTable> given = read_start(options);
  std::vector<double> start =
      given ? centres_from(*given, shard.d, {}) : std::vector<double>(std::min(options.k, n + 1) * shard.d);
  const KMeansJob job = job_of(shard, start, options, mpi::world().share_of(options.threads));
  validate_shard(job, first, n);
  mpi::barrier();

  const std::jthread progress =
      rank == 0 ? show_progress(fmt::format("clustering {} points on {} ranks", n, mpi::world().size)) : std::jthread();
  const int attempts = given || options.init == "first" ? 1 : options.restarts;
  std::vector<engine::Start> starts;
  if (rank == 0 && !given) starts = choose_starts(read_rows(file, request, 0, n), options, attempts, job.threads);
  std::optional<Fit> best;
  for (int attempt = 0; attempt < attempts; ++attempt) {
    const engine::Start chosen =
        starts.empty() ? engine::Start() : std::move(starts[static_cast<std::size_t>(attempt)]);
    std::ranges::copy(chosen.centres, start.begin());
    mpi::broadcast(std::span(start));
    Fit fit = fit_shard(job, n);
    if (!chosen.notice.empty()) fit.notices.push_back(chosen.notice);
    if (!best || fit.inertia < best->inertia) best = std::move(fit);
  }
  report_all(request, *best, job, n);
}

}  // namespace kmbench::bench

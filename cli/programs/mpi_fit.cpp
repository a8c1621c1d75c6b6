#include "cli/programs/mpi_fit.hpp"

#include <fmt/core.h>

#include "bench/support/console.hpp"
#include "cli/apply/fit.hpp"
#include "cli/apply/start.hpp"
#include "cli/apply/weights.hpp"
#include "datasets/columns.hpp"
#include "datasets/npy.hpp"
#include "impls/support/cuda_card.hpp"
#include "impls/tuned/mpi/deal.hpp"
#include "impls/tuned/mpi/rank_solver.hpp"

namespace kmbench::bench {
namespace {

data::NamedTable read_rows(const data::Blob& file, const FitRequest& request, std::size_t first, std::size_t last) {
  return data::select_from({data::parse_npy(file, request.file, first, last)},
                           {file, request.file, columns_with_weights(request)});
}

/// Its labels are this rank's; all else is of the whole table.
Fit fit_own_rows(const Points& shard, std::size_t n, const FitOptions& options) {
  const Context context({.backend = tuned::rank_backend(), .gpu = cuda_card_ordinal(), .threads = options.threads});
  Fit own(shard.n, shard.d, std::min(options.k, std::max(n, options.start.size() / shard.d)));
  tuned::WorldCommunicator world;
  static_cast<FitSummary&>(own) = fit(context, view_of(shard), options, own.output(), world);
  own.implementation = "tuned-mpi";
  return own;
}

}  // namespace

void fit_across_ranks(const FitRequest& request) {
  const int rank = mpi::world().rank;
  if (rank == 0) check_fit_outputs(request);
  if (request.weights == "-") throw InputError("tuned-mpi cannot read --weights from standard input; name a file");
  const data::Blob file = data::read_file(request.file);
  if (!data::is_npy(file.bytes))
    throw InputError(
        fmt::format("{}: tuned-mpi reads only .npy files, of which each rank takes its own rows", request.file));
  const std::size_t n = data::npy_shape(file, request.file).n;
  const std::size_t first = tuned::shard_start(n, rank);
  data::NamedTable shard = read_rows(file, request, first, tuned::shard_start(n, rank + 1));
  const std::vector<double> weights = take_weights(request, shard, first, n);
  const std::optional<SavedCentres> given = read_start(request.fit);
  if (given && !given->scaling.empty())
    throw InputError("tuned-mpi does not take centres that were saved with --standardize; leave out --impl");
  const std::vector<double> start = given ? data::doubles_of(matched(*given, shard.d, {})) : std::vector<double>();
  FitOptions options = with_start(request.fit, start, shard.d);
  options.weights = weights;
  options.threads = mpi::world().share_of(options.threads);
  if (!options.strategy.empty() && !tuned::why_ranks_cannot_force().empty())
    throw Declined(tuned::why_ranks_cannot_force());
  mpi::barrier();

  const std::jthread progress =
      rank == 0 ? show_progress(fmt::format("clustering {} points on {} ranks", n, mpi::world().size)) : std::jthread();
  Fit fit = fit_own_rows(shard, n, options);
  const std::size_t width = label_width(options.k);
  std::vector<std::byte> labels(rank == 0 && !request.labels.empty() ? n * width : 0);
  if (!request.labels.empty()) tuned::Deal(n).gather(fit.labels.data, labels.data(), width);
  if (rank != 0) return;
  fit.labels = {labels.data(), width, n};
  report_fit(request, fit, {});
}

}  // namespace kmbench::bench

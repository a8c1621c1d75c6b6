#include "impls/tuned/mpi/world_ranks.hpp"

#include "impls/tuned/mpi/deal.hpp"

namespace kmbench::tuned {

WorldRanks::WorldRanks(std::size_t n) : n_(n) {
  if (n < static_cast<std::size_t>(mpi::world().size)) with_points_.emplace(place() < n);
}

std::size_t WorldRanks::first_row() const { return shard_start(n_, mpi::world().rank); }

template <class T>
void WorldRanks::reduce(std::span<T> values, MPI_Datatype type, MPI_Op operation) {
  constexpr std::size_t most = std::size_t{1} << 30;
  for (std::size_t at = 0; at < values.size(); at += most) {
    mpi::check(MPI_Allreduce(MPI_IN_PLACE, &values[at], static_cast<int>(std::min(most, values.size() - at)), type,
                             operation, group()),
               "adding the ranks' sums");
  }
  reduced_bytes_ += values.size_bytes();
}

void WorldRanks::merge(std::span<engine::ColumnRange> columns) {
  std::vector<double> least;
  for (const engine::ColumnRange& column : columns) least.insert(least.end(), {column.min, -column.max, column.finest});
  reduce(std::span(least), MPI_DOUBLE, MPI_MIN);
  for (std::size_t c = 0; c < columns.size(); ++c) columns[c] = {least[3 * c], -least[3 * c + 1], least[3 * c + 2]};
}

void WorldRanks::add(std::span<std::uint64_t> sums) { reduce(sums, MPI_UINT64_T, MPI_SUM); }

bool WorldRanks::any(bool own) {
  mpi::check(MPI_Allreduce(MPI_IN_PLACE, &own, 1, MPI_CXX_BOOL, MPI_LOR, group()), "agreeing among the ranks");
  return own;
}

}  // namespace kmbench::tuned

// Which rank has which rows.
#pragma once

#include <vector>

#include "impls/support/mpi.hpp"

namespace kmbench::tuned {

/// Where a rank's shard of n points begins. With fewer points than ranks, the last ranks have none.
inline std::size_t shard_start(std::size_t n, int rank) {
  const auto ranks = static_cast<std::size_t>(mpi::world().size);
  const auto before = static_cast<std::size_t>(rank);
  return n / ranks * before + std::min(n % ranks, before);
}

/// Every rank's rows. On rank 0, a shard of MPI_IN_PLACE stays where it is in the whole array.
struct Deal {
  std::vector<int> counts;
  std::vector<int> starts;

  explicit Deal(std::size_t n) {
    for (int rank = 0; rank < mpi::world().size; ++rank) {
      starts.push_back(static_cast<int>(shard_start(n, rank)));
      counts.push_back(static_cast<int>(shard_start(n, rank + 1)) - starts.back());
    }
  }

  [[nodiscard]] int own() const { return counts.at(static_cast<std::size_t>(mpi::world().rank)); }

  void scatter(const void* all, void* shard, std::size_t row_bytes) const {
    const mpi::RowType row(row_bytes);
    mpi::check(MPI_Scatterv(all, counts.data(), starts.data(), row.get(), shard, own(), row.get(), 0, MPI_COMM_WORLD),
               "dealing the points");
  }

  void gather(const void* shard, void* all, std::size_t row_bytes) const {
    const mpi::RowType row(row_bytes);
    mpi::check(MPI_Gatherv(shard, own(), row.get(), all, counts.data(), starts.data(), row.get(), 0, MPI_COMM_WORLD),
               "collecting the labels");
  }
};

}  // namespace kmbench::tuned

#pragma once

#include "impls/support/mpi.hpp"
#include "kmbench/communicator.hpp"

namespace kmbench::tuned {

/// All the MPI ranks.
class WorldCommunicator final : public Communicator {
 public:
  [[nodiscard]] std::size_t rank() const override { return static_cast<std::size_t>(mpi::world().rank); }
  [[nodiscard]] std::size_t size() const override { return static_cast<std::size_t>(mpi::world().size); }

  void add(std::span<std::uint64_t> words, Memory /*memory*/) override {
    constexpr std::size_t most = std::size_t{1} << 30;
    for (std::size_t at = 0; at < words.size(); at += most) {
      mpi::check(MPI_Allreduce(MPI_IN_PLACE, &words[at], static_cast<int>(std::min(most, words.size() - at)),
                               MPI_UINT64_T, MPI_SUM, MPI_COMM_WORLD),
                 "adding the ranks' sums");
    }
  }
};

}  // namespace kmbench::tuned

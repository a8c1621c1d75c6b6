// kmbench-mpi: the worker for the MPI implementations, in a program of its own so that kmbench starts without MPI.
#include <fmt/core.h>

#include "bench/worker/serve.hpp"
#include "cli/apply/handover.hpp"
#include "cli/programs/mpi_fit.hpp"
#include "impls/support/mpi.hpp"

int main(int argc, char** argv) try {
  using namespace kmbench;
  if (argc == 3 && std::string_view(argv[1]) == "fit") {
    const mpi::Session session;
    bench::fit_across_ranks(bench::parse_handover(argv[2]));
    return 0;
  }
  if (argc != 2) {
    fmt::print(stderr, "usage: mpirun -n N kmbench-mpi IMPLEMENTATION\nkmbench starts this program itself.\n");
    return 2;
  }
  const mpi::Session session;
  if (mpi::world().rank != 0) {
    mpi::follow(argv[1]);
    return 0;
  }
  const int status = bench::serve(argv[1]);
  mpi::dismiss();
  return status;
} catch (const std::exception& error) {
  static_cast<void>(std::fprintf(stderr, "kmbench: rank %d: %s\n", kmbench::mpi::world().rank, error.what()));
  return dynamic_cast<const kmbench::InputError*>(&error) != nullptr ? 2 : 3;
}

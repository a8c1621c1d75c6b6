// The implementations as the supervisor knows them: names, and the commands that start their workers.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bench/support/text.hpp"
#include "kmbench/registry.hpp"

namespace kmbench::bench {

/// An implementation that is not in this program's registry. CMake writes the list.
struct UnlinkedImplementation {
  Problem problem;
  std::string_view name;
  std::string_view program;        ///< the worker program beside this one that holds it
  std::string_view missing;        ///< why it was not built, and the remedy
  std::optional<int> spare_ranks;  ///< set if it runs under MPI: the ranks that it needs besides its workers
};
std::vector<UnlinkedImplementation> unlinked_implementations();

/// Such as "mpi-agents@4". It tells rows of one case apart.
inline std::string label_for(const std::string& name, int ranks) {
  return ranks > 0 ? name + "@" + std::to_string(ranks) : name;
}

/// How to start the MPI implementations.
struct Launch {
  std::vector<int> ranks;  ///< each gives a contender with so many worker ranks; by default, 2
  std::string launcher;    ///< a shell command, in which {ranks} is the number of processes
};

struct Contender {
  std::string name;
  Problem problem = Problem::kmeans;
  Strings command;
  std::string missing;    ///< set when there is nothing to start
  bool external = false;  ///< the user's own command
  bool peer = false;      ///< someone else's library
  int ranks = 0;          ///< worker ranks; 0 without MPI
  int processes = 1;

  [[nodiscard]] std::string label() const { return label_for(name, ranks); }
  /// Empty unless the user has a say in the command.
  [[nodiscard]] std::string command_hash() const;
};

/// All that this build knows of, then each NAME=COMMAND of `externals` once for each problem.
std::vector<Contender> known_contenders(const Strings& externals, const Launch& launch = {});

/// Throws InputError, with the nearest match, unless every name is known for some problem.
void require_known(const Strings& names, std::span<const Contender> known);

}  // namespace kmbench::bench

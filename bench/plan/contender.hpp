// The implementations as the supervisor knows them: names, and the commands that start their workers.
#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "bench/support/text.hpp"
#include "kmbench/registry.hpp"

namespace kmbench::bench {

/// An implementation that is not in this program's registry. CMake writes the list.
struct Outsider {
  Problem problem;
  std::string_view name;
  std::string_view program;  ///< the worker program beside this one that holds it
  std::string_view missing;  ///< why it was not built, and the remedy
};
std::vector<Outsider> outsiders();

struct Contender {
  std::string name;
  Problem problem = Problem::kmeans;
  Strings command;
  std::string missing;    ///< set when there is nothing to start
  bool external = false;  ///< the user's own command

  [[nodiscard]] std::string label() const { return name; }
};

/// All that this build knows of, then each NAME=COMMAND of `externals` once for each problem.
std::vector<Contender> known_contenders(const Strings& externals);

/// Throws InputError, with the nearest match, unless every name is known for some problem.
void require_known(const Strings& names, std::span<const Contender> known);

}  // namespace kmbench::bench

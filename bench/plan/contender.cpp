#include "bench/plan/contender.hpp"

#include <fmt/core.h>

#include <filesystem>
#include <sstream>

#include "bench/support/hash.hpp"
#include "bench/support/names.hpp"
#include "datasets/files.hpp"
#include "kmbench/error.hpp"

namespace kmbench::bench {
namespace {

namespace fs = std::filesystem;

void add_external(const std::string& option, std::vector<Contender>& all) {
  const std::size_t equals = option.find('=');
  if (equals == 0 || equals == std::string::npos || equals + 1 == option.size()) {
    throw InputError(fmt::format("--external takes NAME=COMMAND, not \"{}\"", option));
  }
  const std::string name = option.substr(0, equals);
  if (name.find('@') != std::string::npos)
    throw InputError("an implementation's name cannot hold '@', which comes before a rank count");
  if (std::ranges::find(all, name, &Contender::name) != all.end()) {
    throw InputError(fmt::format("there is already an implementation named \"{}\"; give yours another name", name));
  }
  for (std::size_t problem = 0; problem < words<Problem>.size(); ++problem) {
    all.push_back({name, static_cast<Problem>(problem), {"/bin/sh", "-c", option.substr(equals + 1)}, {}, true});
  }
}

bool on_path(const std::string& program) {
  std::istringstream folders(data::environment("PATH"));
  std::error_code ignored;
  for (std::string folder; std::getline(folders, folder, ':');) {
    if (fs::exists(fs::path(folder) / program, ignored)) return true;
  }
  return false;
}

Contender under_launcher(Contender contender, int ranks, int spare, std::string launcher) {
  constexpr std::string_view slot = "{ranks}";
  if (launcher.empty()) launcher = data::environment("KMBENCH_LAUNCHER");
  if (launcher.empty()) {
    // A rank runs several threads, which Open MPI would otherwise bind to one core.
    launcher = "mpirun --bind-to none -n {ranks}";
    if (contender.missing.empty() && !on_path("mpirun"))
      contender.missing = "there is no mpirun; install openmpi-bin, or use --launcher";
  }
  const std::size_t at = launcher.find(slot);
  if (at == std::string::npos)
    throw InputError(fmt::format("the launcher \"{}\" must hold {}, for the number of processes", launcher, slot));
  contender.ranks = ranks;
  contender.processes = ranks + spare;
  launcher.replace(at, slot.size(), std::to_string(contender.processes));
  contender.command.insert(contender.command.begin(), {"/bin/sh", "-c", "exec " + launcher + " \"$@\"", "sh"});
  return contender;
}

}  // namespace

std::string Contender::command_hash() const {
  Hash hash;
  for (const std::string& word : command) hash.add(word);
  return external || ranks > 0 ? fmt::format("{:016x}", hash.value()) : "";
}

std::vector<Contender> known_contenders(const Strings& externals, const Launch& launch) {
  const fs::path self = fs::read_symlink("/proc/self/exe");
  std::vector<Contender> all;
  for (const Implementation& implementation : implementations()) {
    const std::string name(implementation.name);
    all.push_back({name, implementation.problem(), {self, "worker", name}});
  }
  for (const UnlinkedImplementation& unlinked : unlinked_implementations()) {
    const fs::path program = self.parent_path() / unlinked.program;
    const std::string name(unlinked.name);
    Contender contender{name, unlinked.problem, {program, name}, std::string(unlinked.missing)};
    contender.peer = unlinked.program == "kmbench-peer";
    if (unlinked.missing.empty() && !fs::exists(program)) {
      contender.missing = fmt::format("{} is not beside kmbench; build or install it too", unlinked.program);
    }
    if (!unlinked.spare_ranks) {
      all.push_back(contender);
      continue;
    }
    for (const int ranks : launch.ranks.empty() ? std::vector{2} : launch.ranks) {
      all.push_back(under_launcher(contender, ranks, *unlinked.spare_ranks, launch.launcher));
    }
  }
  const auto key = [](const Contender& c) { return std::tie(c.problem, c.name, c.ranks); };
  std::ranges::sort(all, {}, key);
  all.erase(std::ranges::unique(all, {}, key).begin(), all.end());
  for (const std::string& option : externals) add_external(option, all);
  return all;
}

void require_known(const Strings& names, std::span<const Contender> known) {
  Strings choices;
  for (const Contender& contender : known) add_once(choices, contender.name);
  for (const std::string& name : names) index_of(name, choices, "implementation");
}

}  // namespace kmbench::bench

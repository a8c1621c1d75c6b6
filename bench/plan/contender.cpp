#include "bench/plan/contender.hpp"

#include <fmt/core.h>

#include <filesystem>

#include "bench/support/names.hpp"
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
  if (std::ranges::find(all, name, &Contender::name) != all.end()) {
    throw InputError(fmt::format("there is already an implementation named \"{}\"; give yours another name", name));
  }
  for (std::size_t problem = 0; problem < words<Problem>.size(); ++problem) {
    all.push_back({name, static_cast<Problem>(problem), {"/bin/sh", "-c", option.substr(equals + 1)}, {}, true});
  }
}

}  // namespace

std::vector<Contender> known_contenders(const Strings& externals) {
  const fs::path self = fs::read_symlink("/proc/self/exe");
  std::vector<Contender> all;
  for (const Implementation& implementation : implementations()) {
    const std::string name(implementation.name);
    all.push_back({name, implementation.problem(), {self, "worker", name}});
  }
  for (const Outsider& outsider : outsiders()) {
    const fs::path program = self.parent_path() / outsider.program;
    const std::string name(outsider.name);
    all.push_back({name, outsider.problem, {program, name}, std::string(outsider.missing)});
    if (outsider.missing.empty() && !fs::exists(program)) {
      all.back().missing = fmt::format("{} is not beside kmbench; build or install it too", outsider.program);
    }
  }
  std::ranges::sort(all, {}, [](const Contender& c) { return std::tie(c.problem, c.name); });
  for (const std::string& option : externals) add_external(option, all);
  return all;
}

void require_known(const Strings& names, std::span<const Contender> known) {
  Strings choices;
  for (const Contender& contender : known) add_once(choices, contender.name);
  for (const std::string& name : names) index_of(name, choices, "implementation");
}

}  // namespace kmbench::bench

#include "bench/record/reference_run.hpp"

#include "bench/record/results_json.hpp"
#include "kmbench/embedded.hpp"

namespace kmbench {
std::span<const EmbeddedFile> reference_run_files();
}

namespace kmbench::bench {

const Results* reference_run_for(const Results& results) {
  if (!results.machine.gpu.empty() || results.paper.empty()) return nullptr;
  // A run asks at every save, so each file is parsed once.
  static std::map<std::string_view, Results> parsed;
  for (const EmbeddedFile& file : reference_run_files()) {
    if (file.name != results.experiment + ".json") continue;
    if (!parsed.contains(file.name)) parsed.emplace(file.name, parse_results(file.bytes, file.name));
    if (parsed.at(file.name).paper == results.paper) return &parsed.at(file.name);
  }
  return nullptr;
}

}  // namespace kmbench::bench

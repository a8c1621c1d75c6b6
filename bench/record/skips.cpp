#include "bench/record/skips.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "impls/support/cuda_card.hpp"

namespace kmbench::bench {
namespace {

/// Reasons that differ only in a name or a figure are one cause.
std::string cause_of(const Row& row) {
  if (row.reason.starts_with("it needs an NVIDIA GPU") && !cuda_card().unavailable.empty())
    return cuda_card().unavailable;
  constexpr std::array<std::pair<std::string_view, std::string_view>, 4> common{{
      {skip::over_budget, "a run is predicted to take too long for this profile; --require NAME runs it"},
      {skip::dropped, "dropped from a case to keep the profile short; --require NAME runs it, if it can run here"},
      {"it is not installed", "not installed; run `make peers`"},
      {skip::gpu_memory, "too large for the GPU's free memory, even alone on the card"},
  }};
  for (const auto& [opening, cause] : common) {
    if (row.reason.starts_with(opening)) return std::string(cause);
  }
  return row.reason;
}

}  // namespace

std::string skips_text(std::span<const Results* const> run) {
  struct Cause {
    std::string text;
    Strings who;
    std::size_t cases = 0;  ///< left out whole
  };
  std::vector<Cause> causes;
  for (const Results* results : run) {
    std::set<Fields> left_out;
    for (const Row& row : results->rows) {
      if (row.status != Status::skipped || (row.left_out && left_out.contains(row.job))) continue;
      if (row.reason == skip::other_kind) continue;
      auto cause = std::ranges::find(causes, cause_of(row), &Cause::text);
      if (cause == causes.end()) cause = causes.insert(cause, {cause_of(row)});
      if (row.left_out) {
        left_out.insert(row.job);
        ++cause->cases;
      } else {
        add_once(cause->who, row.label());
      }
    }
  }
  std::string text;
  for (const auto& [cause, who, cases] : causes) {
    const std::string subject =
        cases > 0 ? counted(cases, "case") + (cases > 1 ? ", each" : ":") : joined(who, ", ") + ":";
    text += paragraph(fmt::format("- {} {}", subject, cause), 2);
  }
  return text.empty() ? "" : "\nNot run, in some or all cases\n" + text;
}

}  // namespace kmbench::bench

#include "bench/record/results.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>

namespace kmbench::bench {

std::string Finding::why() const {
  if (verdict.empty()) return {};
  if (!measured) return explanation.empty() ? reason : reason + ". " + explanation;
  if (!explanation.empty()) return explanation;
  return fmt::format("Measured {}, and the rule is {}.", span_text(std::array{measured->value}, is_ratio()), rule);
}

std::vector<std::span<const Finding>> by_text(std::span<const Finding> findings) {
  std::vector<std::span<const Finding>> groups;
  while (!findings.empty()) {
    const auto end = std::ranges::find_if(findings, [&](const Finding& f) { return f.text != findings.front().text; });
    groups.emplace_back(findings.begin(), end);
    findings = findings.subspan(groups.back().size());
  }
  return groups;
}

const Row* Results::find(const Fields& job, const std::string& impl) const {
  const auto found =
      std::ranges::find_if(rows, [&](const Row& row) { return row.label() == impl && same_fields(row.job, job); });
  return found == rows.end() ? nullptr : &*found;
}

std::optional<Estimate> Results::speedup(const Row& row, const std::string& phase) const {
  const Row* base = find(row.job, baseline);
  if (base == nullptr || !base->has(phase) || !row.has(phase) || row.is_approximate()) return std::nullopt;
  return base == &row ? Estimate{1} : ratio(base->time(phase), row.time(phase));
}

std::vector<Fields> Results::cases() const {
  std::vector<Fields> all;
  for (const Row& row : rows) {
    if (std::ranges::none_of(all, [&](const Fields& job) { return same_fields(job, row.job); })) all.push_back(row.job);
  }
  return all;
}

}  // namespace kmbench::bench

#include "bench/record/results.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

namespace kmbench::bench {

std::string Finding::why() const {
  if (verdict.empty()) return {};
  if (!measured) return explanation.empty() ? reason : reason + ". " + explanation;
  if (!explanation.empty()) return explanation;
  return fmt::format("Measured {}{}, and the rule is {}.", span_text(std::array{measured->value}, is_ratio()),
                     measured->single_sample ? " from a single sample" : "", rule);
}

std::string marked_span_text(std::span<const Estimate> figures, bool ratios) {
  std::vector<double> values(figures.size());
  std::ranges::transform(figures, values.begin(), &Estimate::value);
  return span_text(values, ratios) + std::ranges::max(figures, {}, &Estimate::single_sample).mark();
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

void Rows::put(Row row) {
  const auto [place, is_new] = places_.try_emplace({row.label(), sorted(row.job)}, rows_.size());
  (is_new ? rows_.emplace_back() : rows_[place->second]) = std::move(row);
}

const Row* Rows::find(const Fields& job, const std::string& label) const {
  const auto found = places_.find({label, sorted(job)});
  return found == places_.end() ? nullptr : &rows_[found->second];
}

std::optional<Estimate> Results::speedup(const Row& row, const std::string& phase) const {
  const Row* base = rows.find(row.job, baseline);
  if (base == nullptr || !base->has(phase) || !row.has(phase) || row.is_approximate()) return std::nullopt;
  return base == &row ? Estimate{1} : ratio(base->time(phase), row.time(phase));
}

std::vector<Fields> Results::cases() const {
  std::vector<Fields> all;
  std::set<Fields> seen;
  for (const Row& row : rows) {
    if (seen.insert(sorted(row.job)).second) all.push_back(row.job);
  }
  return all;
}

}  // namespace kmbench::bench

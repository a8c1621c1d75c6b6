#include "bench/record/results.hpp"

#include <algorithm>

namespace kmbench::bench {

const Row* Results::find(const Fields& job, const std::string& label) const {
  const auto found =
      std::ranges::find_if(rows, [&](const Row& row) { return row.label() == label && same_fields(row.job, job); });
  return found == rows.end() ? nullptr : &*found;
}

std::optional<Estimate> Results::speedup(const Row& row, const std::string& phase) const {
  const Row* base = find(row.job, baseline);
  if (base == nullptr || !base->has(phase) || !row.has(phase)) return std::nullopt;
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

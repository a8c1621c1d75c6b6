#include "bench/record/winners.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "bench/record/skips.hpp"

namespace kmbench::bench {
namespace {

/// Libraries that find the same clusters in float32 differ by less than this share of the inertia.
constexpr double same_inertia_within = 1e-6;

struct Finisher {
  std::string name;
  Estimate time;
  double inertia;
};

std::vector<Finisher> fastest_first(const Results& results, const Fields& job) {
  std::vector<Finisher> all;
  for (const Row& row : results.rows) {
    if (!same_fields(row.job, job) || !row.has("total") || !row.judgement || !row.judgement->inertia) continue;
    all.push_back({row.marked_label(), row.time("total"), *row.judgement->inertia});
  }
  std::ranges::stable_sort(all, {}, [](const Finisher& one) { return one.time.value; });
  return all;
}

std::string name_and_time(const Finisher& one) {
  return fmt::format("{}, in {}{}", one.name, seconds_text(one.time.value),
                     one.time.single_sample ? " (a single sample)" : "");
}

/// One that was not timed to the end might have had a lower inertia.
std::string absent_text(const Results& results, const Fields& job) {
  Strings names;
  for (const Row& row : results.rows) {
    if (same_fields(row.job, job) && (row.status == Status::timeout || row.reason.starts_with(skip::over_budget)))
      names.push_back(row.label());
  }
  return names.empty() ? "" : paragraph("Left out as too slow for this profile: " + joined(names, ", ") + ".", 2);
}

}  // namespace

std::string winners_text(const Results& results, const Fields& job) {
  const std::vector<Finisher> all = fastest_first(results, job);
  if (all.empty()) return {};
  const double least = std::ranges::min(all, {}, &Finisher::inertia).inertia;
  const auto is_lowest = [&](const Finisher& one) { return one.inertia <= (1 + same_inertia_within) * least; };
  const Finisher& fastest = all.front();
  const Finisher& lowest = *std::ranges::find_if(all, is_lowest);

  std::string speed = "Fastest: " + name_and_time(fastest) + ".";
  if (!is_lowest(fastest) && least > 0)
    speed += fmt::format(" Its inertia is {}% above the lowest.", figure_text(100 * (fastest.inertia / least - 1)));
  if (all.size() > 1) speed += " Next: " + name_and_time(all[1]) + ".";
  std::string quality = fmt::format("Lowest inertia: {}, with {:.7g}.", name_and_time(lowest), lowest.inertia);
  if (const auto others = static_cast<std::size_t>(std::ranges::count_if(all, is_lowest) - 1); others > 0)
    quality += fmt::format(" {} reached it too.", counted(others, "other"));

  const Fields size = fields_named(job, {"n", "d", "k", "type"});
  const std::string race = find_field(job, "fit") != nullptr
                               ? "Whole fits"
                               : fmt::format("Up to {} rounds from one start", number_in(job, "max_iter"));
  return '\n' +
         paragraph(fmt::format("{}, {}, {}", race, fields_text(size), counted(all.size(), "implementation")), 0) +
         paragraph(speed, 2) + paragraph(quality, 2) + absent_text(results, job);
}

}  // namespace kmbench::bench

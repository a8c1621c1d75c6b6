#include "bench/record/earlier_results.hpp"

#include <fmt/core.h>

#include "bench/record/results_json.hpp"
#include "kmbench/error.hpp"

namespace kmbench::bench {
namespace {

bool replaces(const Results& newer, const data::fs::path& path) try {
  const std::optional<Results> older = read_earlier(path);
  if (!older) return true;
  const auto is_replaced = [&](const Row& row) {
    const Row* again = newer.rows.find(row.job, row.label());
    return row.status != Status::ok ||
           (again != nullptr && again->status == Status::ok && again->command_hash == row.command_hash);
  };
  return older->label == newer.label && hardware_difference(older->machine, newer.machine).empty() &&
         std::ranges::all_of(older->rows, is_replaced);
} catch (const InputError&) {
  return false;
}

}  // namespace

bool has_outcomes(const Results& results) {
  return std::ranges::any_of(results.rows, [](const Row& row) { return row.status != Status::skipped; });
}

std::optional<Results> read_earlier(const data::fs::path& path) try {
  if (!data::fs::is_regular_file(path) || data::fs::is_empty(path)) return std::nullopt;
  return parse_results(data::read_file(path).bytes, path.string());
} catch (const InputError& error) {
  throw InputError(fmt::format(
      "{} does not hold results that this run may replace; move it, or choose another folder with --out ({})",
      path.string(), error.what()));
}

void set_aside(const data::fs::path& path, const Results& earlier) {
  const data::fs::path previous = previous_path(path);
  if (!replaces(earlier, previous)) {
    const auto numbered = [&](int number) { return fmt::format("{}.{}", previous.string(), number); };
    int number = 1;
    while (data::fs::exists(data::fs::symlink_status(numbered(number)))) ++number;
    data::fs::rename(previous, numbered(number));
  }
  data::fs::rename(path, previous);
}

}  // namespace kmbench::bench

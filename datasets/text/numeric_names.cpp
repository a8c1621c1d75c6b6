#include "datasets/text/numeric_names.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <span>

namespace kmbench::data {
namespace {

using Values = std::vector<double>;

Values numbers_of(const Row& row) {
  Values values;
  for (const std::string_view cell : row.cells) {
    if (const auto number = number_in(cell)) values.push_back(number->value);
  }
  return values;
}

bool is_monotone(const Values& x) {
  return std::ranges::adjacent_find(x, std::greater_equal()) == x.end() ||
         std::ranges::adjacent_find(x, std::less_equal()) == x.end();
}

bool are_years(const Values& x) {
  return std::ranges::all_of(x, [](double year) { return year >= 1800 && year <= 2100 && year == std::trunc(year); });
}

/// In even steps, or in order for too long to be so by chance.
bool is_series(const Values& x) {
  if (x.size() < 3 || !is_monotone(x)) return false;
  const double step = x[1] - x[0];
  const auto uneven = [=](double a, double b) { return std::abs(b - a - step) > 1e-6 * std::abs(step); };
  return x.size() >= 8 || std::ranges::adjacent_find(x, uneven) == x.end();
}

bool counts_up(const Values& x) {
  return std::ranges::adjacent_find(x, [](double a, double b) { return b != a + 1; }) == x.end();
}

bool has_fraction(const Row& row) {
  return std::ranges::any_of(row.cells, [](std::string_view cell) {
    const auto number = number_in(cell);
    return number && number->mark != 0;
  });
}

/// Whether each of its numbers is farther from the others of its column than they are from each other.
bool stands_apart(const Row& row, std::span<const Row> others) {
  for (std::size_t c = 0; c < row.cells.size(); ++c) {
    const auto own = number_in(row.cells[c]);
    double low = HUGE_VAL;
    double high = -HUGE_VAL;
    for (const Row& other : others) {
      const auto number = own && c < other.cells.size() ? number_in(other.cells[c]) : std::nullopt;
      if (!number) continue;
      low = std::min(low, number->value);
      high = std::max(high, number->value);
    }
    if (low <= high && own->value >= 2 * low - high && own->value <= 2 * high - low) return false;
  }
  return true;
}

/// Whether each of its numbers is over ten times any of theirs.
bool dwarfs(const Values& own, std::span<const Row> others) {
  const double least = std::ranges::min(own);
  return std::ranges::all_of(others, [&](const Row& row) {
    return std::ranges::all_of(numbers_of(row), [&](double value) { return 10 * std::abs(value) < least; });
  });
}

/// Whether all its numbers are in quotes that they do not need.
bool quotes_numbers(const Row& row) {
  return std::ranges::all_of(row.cells, [&](std::string_view cell) {
    const auto number = number_in(cell);
    return !number || (number->mark != ',' && cell.data() != row.start.rest().data() && *(cell.data() - 1) == '"');
  });
}

/// Whether the way that it is written sets it off: its corner alone is empty, or its numbers alone are quoted.
bool is_set_off(const Row& row, std::span<const Row> others) {
  const auto labelled = [](const Row& other) { return !other.cells[0].empty() && !number_in(other.cells[0]); };
  return (row.cells[0].empty() && row.numbers + 1 == row.cells.size() && std::ranges::all_of(others, labelled)) ||
         (quotes_numbers(row) && std::ranges::none_of(others, quotes_numbers));
}

/// A short count from 1 is also a likely row of a small table.
bool starts_a_count(const Values& own, std::size_t other_rows) {
  return own[0] == 0 || (own[0] == 1 && (own.size() > 3 || other_rows >= 20));
}

/// For a row with one number, which has little to show.
bool can_name_alone(const Row& row, std::span<const Row> others) {
  const Values own = numbers_of(row);
  const std::size_t enough = own[0] == 0 || are_years(own) ? 3 : 20;
  return row.numbers >= others[0].numbers && others.size() >= enough;
}

}  // namespace

Likelihood numbers_as_names(const Rows& rows, std::size_t r) {
  const Values own = numbers_of(rows[r]);
  const std::span<const Row> others = std::span(rows).subspan(r + 1);
  if (own.empty() || others.empty() || std::set(own.begin(), own.end()).size() < own.size()) return Likelihood::none;
  if (others.size() >= 2 && is_set_off(rows[r], others)) return Likelihood::high;

  const auto some_if = [](bool holds) { return holds ? Likelihood::some : Likelihood::none; };
  const bool apart = stands_apart(rows[r], others);
  const bool whole = !has_fraction(rows[r]);
  const bool only_whole = whole && std::ranges::all_of(others, has_fraction);
  if (own.size() == 1) return some_if((apart || only_whole) && can_name_alone(rows[r], others));
  const auto alone_in = [&](bool (*is)(const Values&)) {
    return is(own) &&
           std::ranges::none_of(others, [&](const Row& row) { return row.numbers > 1 && is(numbers_of(row)); });
  };
  if (alone_in(are_years)) return apart ? Likelihood::high : Likelihood::some;
  const bool counts = alone_in(counts_up) && starts_a_count(own, others.size());
  const bool ordered = own.size() >= 3 && is_monotone(own);
  // Any row stands apart from one or two others.
  if (others.size() < 3) return some_if(only_whole && (counts || (ordered && apart) || dwarfs(own, others)));
  if (apart && alone_in(is_series)) return Likelihood::high;
  return some_if(counts || (only_whole && (own.size() > 2 || others.size() >= 20)) || (apart && (whole || ordered)) ||
                 (own.size() >= 6 && alone_in(is_series)));
}

}  // namespace kmbench::data

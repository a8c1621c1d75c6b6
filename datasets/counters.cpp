#include "datasets/counters.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_set>

#include "datasets/gaps.hpp"
#include "datasets/text/encoding.hpp"

namespace kmbench::data {
namespace {

/// In lower case: "id" of CustomerID, and "no" of "Sample no.".
std::string last_word_of(std::string_view name) {
  name = name.substr(0, name.find_last_not_of("._'") + 1);
  std::size_t last_word = name.find_last_of(" _.-'") + 1;
  for (std::size_t at = last_word + 1; at < name.size(); ++at) {
    if (name[at] >= 'A' && name[at] <= 'Z' && name[at - 1] >= 'a') last_word = at;
  }
  return lower_case(name.substr(last_word));
}

/// Such as id, rownames, "Unnamed: 0", CustomerID and "Sample no.".
bool names_a_counter(std::string_view name) {
  constexpr std::array<std::string_view, 17> words{"id",    "index",  "idx",     "row",    "rows", "rownames",
                                                   "rowid", "rownum", "rowname", "no",     "nr",   "number",
                                                   "obs",   "serial", "#",       "record", "n°"};
  const std::string lower = lower_case(name);
  if (lower.starts_with("unnamed: 0") || lower == "...1" || lower == "row.names") return true;
  return std::ranges::count(words, last_word_of(name)) > 0;
}

bool holds_whole_numbers(const NamedTable& table, const double* column) {
  for (std::size_t i = 0; i < table.n; ++i) {
    if (column[i * table.d] != std::trunc(column[i * table.d])) return false;
  }
  return true;
}

bool holds_distinct_values(const NamedTable& table, const double* column) {
  std::unordered_set<double> seen;
  for (std::size_t i = 0; i < table.n; ++i) {
    if (!seen.insert(column[i * table.d]).second) return false;
  }
  return true;
}

/// A dropped row may have had a number or not.
bool counts_by_one(const NamedTable& table, const double* column) {
  for (std::size_t i = 1; i < table.n; ++i) {
    const double step = column[i * table.d] - column[(i - 1) * table.d];
    const std::size_t rows = row_of_point(i, table.dropped) - row_of_point(i - 1, table.dropped);
    if (step < 1 || step > static_cast<double>(rows)) return false;
  }
  return true;
}

/// Throws InputError if the column may be either.
bool is_counter(const NamedTable& table, const double* column, const std::string& name, bool leads,
                const InputFile& source) {
  const bool named = names_a_counter(name);
  const bool named_id = last_word_of(name) == "id";
  // CUSTOMERID ends as "paid" does.
  if (!(named || name.empty() || lower_case(name).ends_with("id")) || !holds_whole_numbers(table, column)) return false;
  // The less that its name and place say, the more rows must show it.
  const std::size_t doubts = (named || name.empty() ? 0 : 1) + (leads || named_id ? 0 : 1);
  if (table.n > doubts * doubts * 3 && counts_by_one(table, column)) return true;
  if (!source.options.takes_flags || !(named_id || (named && leads && holds_distinct_values(table, column))))
    return false;
  source.fail(
      fmt::format("the column {} may only name the rows; leave it out with --exclude, or choose it and the "
                  "others with --columns",
                  in_quotes(name)));
}

}  // namespace

void leave_out_counters(NamedTable& table, double* values, const InputFile& source) {
  const ReadOptions& options = source.options;
  if (table.names.empty() || options.holds_centres) return;
  const std::size_t d = table.d - (options.weights.empty() ? 0 : 1);
  // Centres that were saved with the counter need it again, and a file of one column can mean no other.
  const std::size_t least =
      std::max<std::size_t>(options.wanted_width, table.header.size() == 1 || !options.takes_flags ? 1 : 0);
  std::vector<std::size_t> kept;
  std::size_t count = 0;
  for (std::size_t c = 0; c < table.d; ++c) {
    const std::string& name = table.names[c];
    if (c == d || count + least >= d || !is_counter(table, values + c, name, kept.empty(), source)) {
      kept.push_back(c);
      continue;
    }
    ++count;
    table.notices.push_back(fmt::format("{}: left out the column {}, which counts the rows{}", source.name,
                                        name.empty() ? "with no name" : in_quotes(name),
                                        options.takes_flags ? "; --columns brings it back" : ""));
  }
  if (count == d) {
    source.fail(fmt::format("no column holds numbers but {}, which counts the rows; --columns chooses it",
                            in_quotes(table.names[0])));
  }
  if (count == 0) return;
  double* out = values;
  for (std::size_t i = 0; i < table.n; ++i) {
    for (const std::size_t c : kept) *out++ = values[i * table.d + c];
  }
  for (std::size_t at = 0; at < kept.size(); ++at) table.names[at] = table.names[kept[at]];
  table.d = kept.size();
  table.names.resize(table.d);
}

}  // namespace kmbench::data

#include "datasets/columns.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <cstring>
#include <numeric>
#include <unordered_map>

#include "datasets/gaps.hpp"
#include "datasets/limits.hpp"
#include "datasets/text/encoding.hpp"
#include "datasets/write.hpp"
#include "kmbench/error.hpp"

namespace kmbench::data {
namespace {

constexpr std::size_t most_listed = 20;

[[noreturn]] void no_such_column(std::string_view word, std::span<const std::string> names) {
  std::string known;
  for (const std::string& name : names.first(std::min(names.size(), most_listed))) {
    if (!name.empty()) known += (known.empty() ? ", named " : ", ") + in_quotes(name);
  }
  throw InputError(fmt::format("it has no column {}; its columns are 1 to {}{}{}", in_quotes(word), names.size(), known,
                               !known.empty() && names.size() > most_listed ? " and so on" : ""));
}

/// In the file's order; none unless each of the centres' names is that of one column.
std::vector<std::size_t> centre_columns(const ReadOptions& options, std::span<const std::string> names) {
  std::unordered_map<std::string_view, bool> found;
  for (const std::string& name : options.centre_names) found[name] = false;
  if (found.empty()) return {};
  const std::vector<std::string> saved = saved_names(names);
  std::vector<std::size_t> columns;
  for (std::size_t c = 0; c < names.size(); ++c) {
    const auto entry = found.find(saved[c]);
    if (names[c].empty() || entry == found.end()) continue;
    if (std::exchange(entry->second, true)) return {};
    columns.push_back(c);
  }
  if (columns.size() != options.centre_names.size()) columns.clear();
  return columns;
}

std::size_t weight_column(const std::string& word, std::span<const std::string> names) {
  std::vector<std::size_t> found;
  try {
    found = find_columns({&word, 1}, names);
  } catch (const InputError& error) {
    throw InputError(fmt::format("--weights {} is not a file, and {}", in_quotes(word), error.what()));
  }
  if (found.size() > 1) throw InputError(fmt::format("--weights {} is not one column", in_quotes(word)));
  return found.front();
}

/// Such as id, rownames, "Unnamed: 0", CustomerID and "Sample no.".
bool names_a_counter(std::string_view name) {
  constexpr std::array<std::string_view, 17> words{"id",    "index",  "idx",     "row",    "rows", "rownames",
                                                   "rowid", "rownum", "rowname", "no",     "nr",   "number",
                                                   "obs",   "serial", "#",       "record", "n°"};
  if (name.starts_with("Unnamed: 0") || name == "...1" || name == "row.names") return true;
  name = name.substr(0, name.find_last_not_of("._'") + 1);
  std::size_t last_word = name.find_last_of(" _.-'") + 1;
  for (std::size_t at = last_word + 1; at < name.size(); ++at) {
    if (name[at] >= 'A' && name[at] <= 'Z' && name[at - 1] >= 'a') last_word = at;
  }
  return std::ranges::count(words, lower_case(name.substr(last_word))) > 0;
}

/// A dropped row may have had a number or not.
bool counts_by_one(const NamedTable& table, const double* column) {
  for (std::size_t i = 0; i < table.n; ++i) {
    const double value = column[i * table.d];
    if (value != std::trunc(value)) return false;
    if (i == 0) continue;
    const double step = value - column[(i - 1) * table.d];
    const std::size_t rows = row_of_point(i, table.dropped) - row_of_point(i - 1, table.dropped);
    if (step < 1 || step > static_cast<double>(rows)) return false;
  }
  return true;
}

}  // namespace

std::optional<std::pair<std::size_t, std::size_t>> range_of(std::string_view text) {
  const char* end = text.data() + text.size();
  std::size_t first = 0;
  std::from_chars_result read = std::from_chars(text.data(), text.data() + text.size(), first);
  std::size_t last = first;
  if (read.ec == std::errc() && read.ptr != end && *read.ptr == '-') read = std::from_chars(read.ptr + 1, end, last);
  if (read.ec != std::errc() || read.ptr != end || first == 0 || first > last) return std::nullopt;
  return std::pair(first, last);
}

std::vector<std::size_t> find_columns(std::span<const std::string> wanted, std::span<const std::string> names) {
  std::vector<std::size_t> columns;
  std::vector<bool> taken(names.size());
  for (const std::string& word : wanted) {
    const auto count = word.empty() ? 0 : std::ranges::count(names, word);
    if (count > 1) throw InputError(fmt::format("{} columns are named {}; choose by number", count, in_quotes(word)));
    const auto place = static_cast<std::size_t>(std::ranges::find(names, word) - names.begin()) + 1;
    const auto range = count == 1 ? std::pair(place, place) : range_of(word);
    if (!range || range->second > names.size()) no_such_column(word, names);
    for (std::size_t column = range->first - 1; column < range->second; ++column) {
      if (taken[column]) throw InputError(fmt::format("the list of columns has column {} twice", column + 1));
      taken[column] = true;
      columns.push_back(column);
    }
  }
  return columns;
}

std::string column_title(std::span<const std::string> names, std::size_t c) {
  return c >= names.size() || names[c].empty() ? fmt::format("column {}", c + 1)
                                               : fmt::format("column {} ({})", c + 1, in_quotes(names[c]));
}

ColumnChoice choose_columns(const InputFile& source, std::span<const std::string> names,
                            std::vector<std::size_t> usual) try {
  const ReadOptions& options = source.options;
  ColumnChoice choice{options.columns.empty() ? centre_columns(options, names) : find_columns(options.columns, names)};
  choice.is_usual = choice.columns.empty();
  if (choice.is_usual) choice.columns = std::move(usual);

  std::vector<bool> settled(names.size());
  for (const std::size_t c : find_columns(options.exclude, names)) settled[c] = true;
  if (std::erase_if(choice.columns, [&](std::size_t c) { return settled[c]; }) > 0 && choice.columns.empty())
    throw InputError("--exclude leaves no column of numbers");
  if (!options.weights.empty()) {
    const std::size_t weights = weight_column(options.weights, names);
    std::erase(choice.columns, weights);
    if (choice.columns.empty()) throw InputError("--weights takes the only column, which leaves nothing to cluster");
    choice.columns.push_back(weights);
  }
  for (const std::size_t c : choice.columns) settled[c] = true;
  for (std::size_t c = 0; choice.is_usual && c < names.size(); ++c) {
    if (!settled[c]) choice.unexplained.push_back(c);
  }
  return choice;
} catch (const InputError& error) {
  source.fail(error.what());
}

void name_columns(NamedTable& table, const InputFile& source, std::span<const std::string> names,
                  const ColumnChoice& choice, std::string_view why) {
  table.header.assign(names.begin(), names.end());
  table.names.clear();
  for (const std::size_t c : choice.columns) table.names.push_back(names[c]);
  if (std::ranges::all_of(table.names, &std::string::empty)) table.names.clear();
  const ReadOptions& options = source.options;
  if (!choice.is_usual && options.columns.empty() && choice.columns.size() < names.size())
    table.notices.push_back(fmt::format("{}: took only the columns that the centres name", source.name));
  const std::size_t count = choice.unexplained.size();
  if (count == 0) return;
  std::string list;
  for (std::size_t at = 0; at < std::min(count, most_listed); ++at)
    list += (at == 0 ? "" : ", ") + column_title(names, choice.unexplained[at]);
  if (count > most_listed) list += fmt::format(" and {} more", count - most_listed);
  table.notices.push_back(fmt::format("{}: left out {}: {}", source.name, list, why));
}

void leave_out_counters(NamedTable& table, double* values, const InputFile& source) {
  const ReadOptions& options = source.options;
  if (table.names.empty() || options.keeps_counters) return;
  const std::size_t d = table.d - (options.weights.empty() ? 0 : 1);
  // Centres that were saved with the counter need it again, and a file of one column can mean no other.
  const std::size_t least =
      std::max<std::size_t>(options.centre_width, table.header.size() == 1 || !options.takes_flags ? 1 : 0);
  std::size_t count = 0;
  for (; count + least < d && (table.names[count].empty() || names_a_counter(table.names[count])); ++count) {
    const std::string name = table.names[count].empty() ? "with no name" : in_quotes(table.names[count]);
    if (!counts_by_one(table, values + count)) {
      if (options.takes_flags && !table.names[count].empty()) {
        table.notices.push_back(
            fmt::format("{}: the column {} is used; if it only names the rows, leave it out with "
                        "--exclude",
                        source.name, name));
      }
      break;
    }
    table.notices.push_back(fmt::format("{}: left out the column {}, which counts the rows{}", source.name, name,
                                        options.takes_flags ? "; --columns brings it back" : ""));
  }
  if (count == d) {
    source.fail(fmt::format("no column holds numbers but {}, which counts the rows; --columns chooses it",
                            in_quotes(table.names[0])));
  }
  if (count == 0) return;
  const std::size_t kept = table.d - count;
  for (std::size_t i = 0; i < table.n; ++i)
    std::memmove(values + i * kept, values + i * table.d + count, kept * sizeof(double));
  table.d = kept;
  table.names.erase(table.names.begin(), table.names.begin() + static_cast<std::ptrdiff_t>(count));
}

NamedTable select_from(NamedTable table, const InputFile& source) {
  std::vector<std::string> names = table.names;
  names.resize(table.d);
  std::vector<std::size_t> all(table.d);
  std::iota(all.begin(), all.end(), 0);
  const ColumnChoice choice = choose_columns(source, names, all);
  if (choice.columns != all) static_cast<Table&>(table) = take_columns(table, choice.columns);
  name_columns(table, source, names, choice, {});
  if (source.options.drop_missing) settle_gaps(table, source, choice.columns);
  return table;
}

Table take_columns(const Table& table, std::span<const std::size_t> columns) {
  require_memory(static_cast<double>(table.n * columns.size() * size_of(table.type)), "choosing columns");
  return make_table(table.type, table.n, columns.size(), [&](auto* out) {
    const auto* x = static_cast<const Pointee<decltype(out)>*>(table.data);
    for (std::size_t i = 0; i < table.n; ++i) {
      for (const std::size_t column : columns) *out++ = x[i * table.d + column];
    }
  });
}

}  // namespace kmbench::data

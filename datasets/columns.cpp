#include "datasets/columns.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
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
  const std::string known = names_in_quotes(names);
  throw InputError(fmt::format("it has no column {}; its columns are 1 to {}{}{}", in_quotes(word), names.size(),
                               known.empty() ? "" : ", named ", known));
}

/// In the file's order; none unless each of the wanted names is that of one column.
std::vector<std::size_t> wanted_columns(const ReadOptions& options, std::span<const std::string> names) {
  std::unordered_map<std::string_view, bool> found;
  for (const std::string& name : options.wanted_names) found[name] = false;
  if (found.empty()) return {};
  const std::vector<std::string> saved = saved_names(names);
  std::vector<std::size_t> columns;
  for (std::size_t c = 0; c < names.size(); ++c) {
    const auto entry = found.find(saved[c]);
    if (names[c].empty() || entry == found.end()) continue;
    if (std::exchange(entry->second, true)) return {};
    columns.push_back(c);
  }
  if (columns.size() != options.wanted_names.size()) columns.clear();
  return columns;
}

/// The places of `wanted` among columns with these names, which may be empty. A name comes before a number.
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

/// Each name with its place, in order.
std::vector<std::pair<std::string, std::size_t>> sorted_names(std::span<const std::string> names, bool loosely) {
  std::vector<std::pair<std::string, std::size_t>> sorted;
  for (std::string& name : saved_names(names)) {
    if (loosely)
      std::erase_if(name = folded(name), [](char c) { return std::string_view(" _-.'").find(c) != std::string::npos; });
    sorted.emplace_back(std::move(name), sorted.size());
  }
  std::ranges::sort(sorted);
  return sorted;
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

std::string column_title(std::span<const std::string> names, std::size_t c) {
  return c >= names.size() || names[c].empty() ? fmt::format("column {}", c + 1)
                                               : fmt::format("column {} ({})", c + 1, in_quotes(names[c]));
}

std::string column_titles(std::span<const std::string> names, std::span<const std::size_t> columns) {
  std::string list;
  for (const std::size_t c : columns.first(std::min(columns.size(), most_listed)))
    list += (list.empty() ? "" : ", ") + column_title(names, c);
  return columns.size() > most_listed ? fmt::format("{} and {} more", list, columns.size() - most_listed) : list;
}

std::string names_in_quotes(std::span<const std::string> names) {
  std::string list;
  for (const std::string& name : names.first(std::min(names.size(), most_listed))) {
    if (!name.empty()) list += (list.empty() ? "" : ", ") + in_quotes(name);
  }
  if (!list.empty() && names.size() > most_listed) list += " and so on";
  const auto is_damaged = [](const std::string& name) { return name.find(replacement_character) != name.npos; };
  return std::ranges::any_of(names, is_damaged) ? list + " (some are not in UTF-8; save the file in that)" : list;
}

std::optional<std::vector<std::size_t>> order_by_name(std::span<const std::string> wanted,
                                                      std::span<const std::string> given) {
  using Entry = std::pair<std::string, std::size_t>;
  for (const bool loosely : {false, true}) {
    const std::vector<Entry> to = sorted_names(wanted, loosely);
    const std::vector<Entry> from = sorted_names(given, loosely);
    if (!std::ranges::equal(to, from, {}, &Entry::first, &Entry::first)) continue;
    std::vector<std::size_t> order(to.size());
    for (std::size_t at = 0; at < to.size(); ++at) order[to[at].second] = from[at].second;
    return order;
  }
  return std::nullopt;
}

ColumnChoice choose_columns(const InputFile& source, std::span<const std::string> names,
                            std::vector<std::size_t> usual) try {
  const ReadOptions& options = source.options;
  ColumnChoice choice{options.columns.empty() ? wanted_columns(options, names) : find_columns(options.columns, names)};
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
    table.notices.push_back(fmt::format("{}: took only the columns that the other file names", source.name));
  if (choice.unexplained.empty()) return;
  table.notices.push_back(
      fmt::format("{}: left out {}: {}", source.name, column_titles(names, choice.unexplained), why));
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

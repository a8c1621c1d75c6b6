#include "datasets/text/lines.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "datasets/columns.hpp"
#include "datasets/limits.hpp"
#include "datasets/text/encoding.hpp"
#include "kmbench/error.hpp"

namespace kmbench::data {
namespace {

bool is_blank(char letter) { return letter == ' ' || letter == '\t' || letter == no_line; }
bool is_line_end(char letter) { return letter == '\n' || letter == '\r'; }

}  // namespace

std::optional<std::string_view> Lines::next() {
  if (rest_.empty()) return std::nullopt;
  const std::string_view line(rest_.begin(), std::ranges::find_if(rest_, is_line_end));
  rest_.remove_prefix(line.size());
  if (!rest_.empty()) rest_.remove_prefix(line_end_size(rest_));
  ++number_;
  return line;
}

std::optional<std::string_view> Lines::next_filled(char comment) {
  while (const auto line = next()) {
    if (const std::string_view text = trimmed(*line); !text.empty() && text.front() != comment) return text;
  }
  return std::nullopt;
}

std::string_view trimmed(std::string_view text) {
  while (!text.empty() && is_blank(text.front())) text.remove_prefix(1);
  while (!text.empty() && is_blank(text.back())) text.remove_suffix(1);
  return text;
}

std::vector<std::string_view> words_of(std::string_view line) {
  std::vector<std::string_view> words;
  while (words.size() <= max_columns && !(line = trimmed(line)).empty())
    line.remove_prefix(words.emplace_back(line.begin(), std::ranges::find_if(line, is_blank)).size());
  return words;
}

std::optional<std::size_t> count_in(std::string_view word) {
  std::size_t count = 0;
  const auto [end, error] = std::from_chars(word.begin(), word.end(), count);
  return error == std::errc() && end == word.end() ? std::optional(count) : std::nullopt;
}

std::size_t require_short_lines(const InputFile& text, std::size_t from) {
  const std::string_view bytes = text.file.bytes;
  while (bytes.size() - from > max_line_bytes) {
    const std::string_view window = bytes.substr(from, max_line_bytes + 1);
    const auto end = std::find_if(window.rbegin(), window.rend(), is_line_end);
    // The zeros are for UTF-16.
    const bool blank = std::ranges::all_of(window, [](char c) { return is_blank(c) || is_line_end(c) || c == '\0'; });
    if (end == window.rend() || blank) {
      text.fail(1 + static_cast<std::size_t>(std::ranges::count(bytes.substr(0, from), '\n')),
                fmt::format("{} is longer than the limit of {} MiB", blank ? "a run of blank lines" : "the line",
                            max_line_bytes >> 20));
    }
    from += static_cast<std::size_t>(window.rend() - end);
  }
  return from;
}

Blob without_skipped_lines(const InputFile& text) {
  if (text.options.skip_lines.empty()) return text.file;
  std::vector<std::pair<std::size_t, std::size_t>> ranges;
  for (const std::string& word : text.options.skip_lines) {
    const auto range = range_of(word);
    if (!range) throw InputError(fmt::format("--skip-lines has {}; give lines from 1, such as 1-3,7", in_quotes(word)));
    ranges.push_back(*range);
  }
  std::ranges::sort(ranges);
  require_memory(static_cast<double>(text.file.bytes.size()), fmt::format("{}: skipping lines", text.name));
  std::string kept;
  kept.reserve(text.file.bytes.size() + 1);
  Lines lines(text.file.bytes);
  for (const auto& [first, last] : ranges) {
    while (lines.number() < last) {
      const auto line = lines.next();
      if (!line) text.fail(fmt::format("--skip-lines names line {}, and the last is {}", last, lines.number()));
      kept.append(lines.number() < first ? *line : std::string_view(&no_line, 1)).push_back('\n');
    }
  }
  return Blob::of(std::move(kept.append(lines.rest())));
}

}  // namespace kmbench::data

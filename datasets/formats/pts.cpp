#include <fmt/core.h>

#include "datasets/formats/cloud.hpp"
#include "datasets/formats/formats.hpp"

namespace kmbench::data {
namespace {

/// After the coordinates come an intensity, a colour, or both.
std::vector<std::string> pts_names(std::size_t count) {
  std::vector<std::string> names{"x", "y", "z"};
  if (count == 4 || count == 7) names.emplace_back("intensity");
  if (count == 6 || count == 7) names.insert(names.end(), {"red", "green", "blue"});
  names.resize(count);
  return names;
}

}  // namespace

bool is_pts(const InputFile& text) {
  Lines lines(text.file.bytes);
  return text.extension() == ".pts" && count_in(lines.next_filled('#').value_or("")) &&
         words_of(lines.next_filled('#').value_or("")).size() >= 2;
}

NamedTable read_pts(const InputFile& text) {
  Lines lines(text.file.bytes);
  Lines ahead = lines;
  ahead.next_filled('#');
  Collector collector = cloud_collector(text, pts_names(words_of(*ahead.next_filled('#')).size()));
  std::size_t count_line = 0;
  std::size_t promised = 0;
  std::size_t found = 0;
  const auto end_block = [&] {
    if (found == promised) return;
    text.fail(count_line,
              fmt::format("it promises {} points, but {} follow; mend it{}", promised, found,
                          text.options.takes_flags ? fmt::format(", or say --skip-lines {}", count_line) : ""));
  };
  while (const auto line = lines.next_filled('#')) {
    if (const auto count = count_in(*line)) {
      end_block();
      count_line = lines.number();
      promised = *count;
      found = 0;
    } else {
      collector.add(lines.number(), words_of(*line));
      ++found;
    }
  }
  end_block();
  return std::move(collector).finish(not_coordinates);
}

}  // namespace kmbench::data

// Text as lines, which end in LF, CRLF or CR, and as words.
#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "datasets/read.hpp"

namespace kmbench::data {

/// A line that holds only this is neither a row nor a blank line. DOS programs end a file with it.
inline constexpr char no_line = '\x1a';

/// Of the line end that the text starts with. Python's csv module can write CR CR LF on Windows.
inline std::size_t line_end_size(std::string_view text) {
  return text.starts_with("\r\r\n") ? 3 : 1 + static_cast<std::size_t>(text.starts_with("\r\n"));
}

class Lines {
 public:
  explicit Lines(std::string_view text) : rest_(text) {}

  /// Without its end; nothing after the last.
  std::optional<std::string_view> next();
  /// The next that holds more than blanks, and does not open with `comment`; without the blanks around it.
  std::optional<std::string_view> next_filled(char comment);
  /// Of the line last taken, from 1.
  [[nodiscard]] std::size_t number() const { return number_; }
  [[nodiscard]] std::string_view rest() const { return rest_; }

 private:
  std::string_view rest_;
  std::size_t number_ = 0;
};

std::string_view trimmed(std::string_view text);

/// Parted by blanks. One past `max_columns` is the most that it returns.
std::vector<std::string_view> words_of(std::string_view line);

/// The whole number that fills the word.
std::optional<std::size_t> count_in(std::string_view word);

/// Throws InputError at a line, or a run of blank lines, of more than `max_line_bytes`. Returns a place from which to
/// go on once the text has grown.
std::size_t require_short_lines(const InputFile& text, std::size_t from = 0);

/// The text with `no_line` for each line of --skip-lines, so that the others keep their numbers.
Blob without_skipped_lines(const InputFile& text);

}  // namespace kmbench::data

// Splits delimited text into rows and cells, with RFC 4180's quotes and any of the three line ends.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "datasets/text/number.hpp"

namespace kmbench::data {

/// The delimiter that stands for any run of spaces and tabs.
inline constexpr char blanks = ' ';
/// The delimiter of a file with one cell to a line.
inline constexpr char no_delimiter = '\n';

using Cells = std::vector<std::string_view>;

/// A position in the text. It is cheap to copy, and a copy goes on by itself.
class Scanner {
 public:
  Scanner(std::string_view text, char delimiter, bool has_comments = true)
      : at_(text.data()), end_(at_ + text.size()), delimiter_(delimiter), has_comments_(has_comments) {}

  /// Goes to the start of the next line that holds more than delimiters. The row before must have been read.
  bool next_row();
  bool next_row_past_comments();
  /// Whether the row that starts here is a comment: it opens with #, % or //.
  [[nodiscard]] bool at_comment() const { return (*at_ == '#' || *at_ == '%' || *at_ == '/') && opens_comment(); }
  /// Passes over the row, and returns it without its comment mark.
  std::string_view take_comment();

  [[nodiscard]] bool has_cell() const { return in_row_; }
  /// Without its quotes and the blanks around it. Doubled quotes stay doubled.
  std::string_view take_cell();
  Cells take_row();

  /// Takes the cell only if `take_plain_number` reads all of it, or `take_whole_number` where `mark` is 0.
  bool take_number(char mark, double& value) {
    const char* stop = mark == 0 ? take_whole_number(at_, end_, value) : take_plain_number(at_, end_, mark, value);
    if (stop == nullptr || stop == end_) return false;
    if (*stop == delimiter_ && *stop != no_delimiter && end_ - stop > 1 && stop[1] > '#') {
      at_ = stop + 1;
      return true;
    }
    return end_cell(stop);
  }

  [[nodiscard]] std::size_t line() const { return line_; }
  /// How many lines of only delimiters and quotes it has passed, and how many with nothing at all.
  [[nodiscard]] std::size_t empty_rows() const { return empty_rows_; }
  [[nodiscard]] std::size_t blank_lines() const { return blank_lines_; }
  /// The first of the blank lines that `next_row` last passed.
  [[nodiscard]] std::size_t first_blank_line() const { return first_blank_line_; }
  /// Whether a quote was opened and never closed. That cell is then the rest of the text.
  [[nodiscard]] bool unclosed() const { return unclosed_; }
  [[nodiscard]] std::string_view rest() const { return {at_, end_}; }

 private:
  [[nodiscard]] bool opens_comment() const;
  [[nodiscard]] bool is_padding(char letter) const { return letter == ' ' || (letter == '\t' && delimiter_ != '\t'); }
  [[nodiscard]] const char* after_padding(const char* at) const;
  [[nodiscard]] bool ends_line(const char* at) const { return at == end_ || *at == '\n' || *at == '\r'; }
  [[nodiscard]] const char* unquoted_end() const;
  /// Moves on to the next cell or the row's end, if that is all that follows `at`.
  bool end_cell(const char* at);

  const char* at_;
  const char* end_;
  char delimiter_;
  bool has_comments_;
  std::size_t line_ = 1;
  std::size_t empty_rows_ = 0;
  std::size_t blank_lines_ = 0;
  std::size_t first_blank_line_ = 0;
  bool in_row_ = false;
  bool unclosed_ = false;
};

}  // namespace kmbench::data

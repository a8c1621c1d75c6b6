#include "datasets/text/scanner.hpp"

#include <algorithm>

#include "datasets/limits.hpp"
#include "datasets/text/lines.hpp"

namespace kmbench::data {

const char* Scanner::after_padding(const char* at) const {
  while (at != end_ && is_padding(*at)) ++at;
  return at;
}

bool Scanner::next_row() {
  bool after_text = true;  // of the row before, whose line has not ended yet
  const std::size_t blank_before = blank_lines_;
  while (true) {
    const char* at = at_;
    while (!ends_line(at) && (*at == delimiter_ || *at == '"' || is_padding(*at) || *at == no_line)) ++at;
    if (!ends_line(at)) break;
    if (std::any_of(at_, at, [&](char letter) { return !is_padding(letter) && letter != no_line; })) {
      ++empty_rows_;
    } else if (!after_text && std::find(at_, at, no_line) == at && blank_lines_++ == blank_before) {
      first_blank_line_ = line_;
    }
    after_text = false;
    if (at == end_) return false;
    at_ = at + line_end_size({at, end_});
    ++line_;
  }
  at_ = after_padding(at_);
  return in_row_ = true;
}

bool Scanner::next_row_past_comments() {
  for (; next_row(); take_comment()) {
    if (!at_comment()) return true;
  }
  return false;
}

bool Scanner::opens_comment() const {
  if (!has_comments_) return false;
  if (*at_ == '/') return rest().starts_with("//");
  // A spreadsheet's #N/A is a missing cell, and must not pass as a comment.
  Scanner copy = *this;
  return !is_stand_in(copy.take_cell());
}

std::string_view Scanner::take_comment() {
  while (at_ != end_ && (*at_ == '#' || *at_ == '%' || *at_ == '/')) ++at_;
  const char* first = at_;
  while (!ends_line(at_)) ++at_;
  in_row_ = false;
  return {first, at_};
}

bool Scanner::end_cell(const char* at) {
  const char* next = after_padding(at);
  if ((delimiter_ == blanks || delimiter_ == no_delimiter) && next != at &&
      std::string_view(next, end_).starts_with("# ")) {
    while (!ends_line(next)) ++next;
  }
  if (ends_line(next)) {
    in_row_ = false;
  } else if (*next == delimiter_) {
    next = after_padding(next + 1);
  } else if (delimiter_ != blanks || next == at) {
    return false;
  }
  at_ = next;
  return true;
}

const char* Scanner::unquoted_end() const {
  const char* last = at_;
  if (delimiter_ == no_delimiter) {
    // A comment may follow a number; in a name, # is one more letter.
    while (!ends_line(last) && !is_padding(*last)) ++last;
    if (number_in({at_, last}) && Scanner(*this).end_cell(last)) return last;
  }
  while (!ends_line(last) && *last != delimiter_ && (delimiter_ != blanks || *last != '\t')) ++last;
  return last;
}

std::string_view Scanner::take_cell() {
  const char* first = at_;
  const char* last = at_;
  if (first != end_ && *first == '"') {
    std::size_t lines = 0;
    for (++last; last != end_; ++last) {
      lines += *last == '\n' ? 1 : 0;
      if (*last == '"' && (last + 1 == end_ || last[1] != '"')) break;
      if (*last == '"') ++last;
    }
    unclosed_ = last == end_;
    if (end_cell(unclosed_ ? last : last + 1)) {
      line_ += lines;
      first = after_padding(first + 1);
    } else {
      last = first;  // text follows the closing quote, so the quotes are only part of the cell
    }
  }
  if (last == at_ && first == at_) {
    last = unquoted_end();
    end_cell(last);
  }
  while (last > first && is_padding(last[-1])) --last;
  return {first, std::max(first, last)};
}

Cells Scanner::take_row() {
  Cells cells;
  while (in_row_) {
    const std::string_view cell = take_cell();
    // One past the limit is enough to refuse the row.
    if (cells.size() <= max_columns) cells.push_back(cell);
  }
  return cells;
}

}  // namespace kmbench::data

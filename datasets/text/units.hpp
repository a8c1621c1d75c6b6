// What a cell that is not a plain number may be, other than a name or a label.
#pragma once

#include <string_view>

namespace kmbench::data {

/// A common unit, such as kg, m/s or [anything].
bool is_unit(std::string_view word);

/// A line drawn under a heading, such as ----.
bool is_rule(std::string_view word);

/// A number that is formatted for people, such as <0.1, $1,200.50, 5% or 12 kg. Dates, times and labels such as A1 or
/// 3rd are not.
bool is_figure(std::string_view word);

/// Whether both are a number and the same letters after it, as 8GB and 16GB are.
bool have_one_unit(std::string_view word, std::string_view other);

}  // namespace kmbench::data

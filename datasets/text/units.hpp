// What a word over a column of numbers may be, other than its name.
#pragma once

#include <string_view>

namespace kmbench::data {

/// A common unit, such as kg, m/s or [anything]; or a rule of dashes.
bool is_unit(std::string_view word);

/// A number that is dressed up, such as <0.1, $1,200, 5% or 12 kg.
bool is_figure(std::string_view word);

}  // namespace kmbench::data

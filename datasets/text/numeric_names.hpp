// Whether a row of numbers names the columns, as years, wavelengths and pandas's 0, 1, 2 do.
#pragma once

#include <cstddef>
#include <cstdint>

#include "datasets/text/rows.hpp"

namespace kmbench::data {

enum class Likelihood : std::uint8_t {
  none,
  some,  ///< it is unlike the rows under it
  high,  ///< it is set off from them, or is a series that lies far from them
};

Likelihood numbers_as_names(const Rows& rows, std::size_t r);

}  // namespace kmbench::data

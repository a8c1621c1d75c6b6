// The sample images, at their own size or any other.
#pragma once

#include <string>

#include "datasets/recipe.hpp"

namespace kmbench::data {

std::string resolve_photograph(Recipe& recipe, bool may_download);

/// At another size than its own the image is interpolated, with a little seeded noise. Repeating pixels would add no
/// new colours, and flatter any code that clusters the distinct ones. The last row may be short.
Table photograph(const Recipe& recipe, int threads);

/// Of uint8 points with at most three columns.
std::size_t distinct_colours(const Points& pixels);

}  // namespace kmbench::data

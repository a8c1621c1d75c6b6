#pragma once

#include "datasets/recipe.hpp"

namespace kmbench::data {

/// Unit rows that behave under k-means as real sentence embeddings do. They follow all-MiniLM-L6-v2's in the
/// spread of the variance, in how many labels change and how far centres move in a round, and in how near the second
/// centre is. Unlike real ones they have no near-duplicates, and their distances from their centres vary less.
Table embeddings(const Recipe& recipe, int threads);

}  // namespace kmbench::data

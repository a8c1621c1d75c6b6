#pragma once

#include "datasets/recipe.hpp"

namespace kmbench::data {

/// Unit rows that behave under k-means as real sentence embeddings do. docs/embeddings.md says in what ways.
Table embeddings(const Recipe& recipe, int threads);

}  // namespace kmbench::data

#include "datasets/recipe.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

#include "datasets/covtype.hpp"
#include "datasets/generate.hpp"
#include "datasets/photograph.hpp"
#include "kmbench/error.hpp"

namespace kmbench::data {
namespace {

std::string resolve_generated(Recipe& recipe, bool /*may_download*/) {
  if (recipe.n == 0 || recipe.d == 0) throw InputError(fmt::format("\"{}\" needs n and d", recipe.dataset));
  if (recipe.low > recipe.high) throw InputError(fmt::format("low = {} is above high = {}", recipe.low, recipe.high));
  return {};
}

struct Source {
  std::string_view name;
  std::string (*resolve)(Recipe&, bool may_download);
  Table (*make)(const Recipe&, int threads);
};

constexpr std::array sources{
    Source{"uniform", resolve_generated, uniform},    Source{"blobs", resolve_generated, blobs},
    Source{"covtype", resolve_covtype, read_covtype}, Source{"covtype-synthetic", resolve_covtype, synthetic_covtype},
    Source{"coffee", resolve_photograph, photograph}, Source{"retina", resolve_photograph, photograph},
    Source{"brain", resolve_photograph, photograph},
};

const Source& source_of(const Recipe& recipe) {
  const auto* found = std::ranges::find(sources, recipe.dataset, &Source::name);
  if (found == sources.end()) throw InputError(fmt::format("there is no data set \"{}\"", recipe.dataset));
  return *found;
}

}  // namespace

std::vector<std::string> dataset_names() {
  std::vector<std::string> names(sources.size());
  std::ranges::transform(sources, names.begin(), &Source::name);
  return names;
}

std::string resolve(Recipe& recipe, bool may_download) { return source_of(recipe).resolve(recipe, may_download); }

Table make(const Recipe& recipe, int threads) { return source_of(recipe).make(recipe, threads); }

}  // namespace kmbench::data

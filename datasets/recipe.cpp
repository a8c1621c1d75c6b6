#include "datasets/recipe.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <numeric>
#include <string_view>
#include <utility>

#include "datasets/columns.hpp"
#include "datasets/covtype.hpp"
#include "datasets/embeddings.hpp"
#include "datasets/generate.hpp"
#include "datasets/gpt2.hpp"
#include "datasets/npy.hpp"
#include "datasets/photograph.hpp"
#include "kmbench/error.hpp"

namespace kmbench::data {
namespace {

std::string resolve_generated(Recipe& recipe, bool /*may_download*/) {
  if (recipe.n == 0 || recipe.d == 0) throw InputError(fmt::format("\"{}\" needs n and d", recipe.dataset));
  if (recipe.low > recipe.high) throw InputError(fmt::format("low = {} is above high = {}", recipe.low, recipe.high));
  return {};
}

/// For generators whose values have a scale of their own, and a sign.
std::string resolve_unscaled(Recipe& recipe, bool may_download) {
  if (is_whole(recipe.type) || recipe.whole)
    throw InputError(fmt::format("\"{}\" holds fractions, so it cannot be whole numbers", recipe.dataset));
  return resolve_generated(recipe, may_download);
}

constexpr std::string_view scan_file = "pointcloud/room_scan1-distinct.npy";

Table read_scan(const Recipe& recipe, int /*threads*/) {
  Table table = read_npy(fs::path(environment("KMBENCH_DATA_DIR")) / scan_file);
  if (recipe.n > table.n) throw InputError(fmt::format("n = {} is more than the scan's {} points", recipe.n, table.n));
  if (recipe.n > 0) table.n = recipe.n;
  return table;
}

std::string resolve_scan(Recipe& recipe, bool /*may_download*/) {
  const fs::path folder = environment("KMBENCH_DATA_DIR");
  if (std::error_code error; folder.empty() || !fs::exists(folder / scan_file, error)) {
    recipe.missing = fmt::format("KMBENCH_DATA_DIR does not hold {}", scan_file);
    return {};
  }
  const Table table = read_scan(recipe, 1);
  recipe.n = table.n;
  recipe.d = table.d;
  recipe.type = table.type;
  return {};
}

/// What a data set has after the rows that a recipe takes.
enum class Spare : std::uint8_t {
  endless,
  rest,  ///< of a table of a fixed size
  none,  ///< its rows depend on how many there are
};

struct Source {
  std::string_view name;
  std::string (*resolve)(Recipe&, bool may_download);
  Table (*make)(const Recipe&, int threads);
  Spare spare = Spare::endless;
};

constexpr std::array sources{
    Source{"uniform", resolve_generated, uniform},
    Source{"blobs", resolve_generated, blobs},
    Source{"offset", resolve_generated, offset_blobs},
    Source{"sorted", resolve_generated, sorted_rows, Spare::none},
    Source{"duplicates", resolve_generated, duplicates, Spare::none},
    Source{"clumps", resolve_generated, clumps},
    Source{"diagonal", resolve_generated, diagonal},
    Source{"outlier", resolve_generated, with_outlier, Spare::none},
    Source{"fill", resolve_generated, with_fill_value, Spare::none},
    Source{"normal", resolve_unscaled, normal_noise},
    Source{"documents", resolve_unscaled, documents},
    Source{"embeddings", resolve_unscaled, embeddings},
    Source{"gpt2", resolve_gpt2, read_gpt2, Spare::rest},
    Source{"room-scan", resolve_scan, read_scan, Spare::rest},
    Source{"covtype", resolve_covtype, read_covtype, Spare::rest},
    Source{"covtype-synthetic", resolve_covtype, synthetic_covtype, Spare::rest},
    Source{"coffee", resolve_photograph, photograph, Spare::none},
    Source{"retina", resolve_photograph, photograph, Spare::none},
    Source{"brain", resolve_photograph, photograph, Spare::none},
};

const Source& source_of(const Recipe& recipe) {
  const auto* found = std::ranges::find(sources, recipe.dataset, &Source::name);
  if (found == sources.end()) throw InputError(fmt::format("there is no data set \"{}\"", recipe.dataset));
  return *found;
}

/// The rows that the recipe's are cut from.
Recipe uncut(Recipe recipe) {
  recipe.n = (recipe.n + recipe.pieces - 1) / recipe.pieces;
  recipe.d *= std::exchange(recipe.pieces, 1);
  return recipe;
}

std::string resolve_pieces(Recipe& recipe, bool may_download) {
  const std::size_t pieces = recipe.pieces;
  if (pieces == 0) throw InputError("\"pieces\" must be 1 or more");
  Recipe whole = uncut(recipe);
  std::string notice = resolve(whole, may_download);
  if (whole.d % pieces != 0)
    throw InputError(fmt::format("{} columns cannot be cut into {} equal pieces", whole.d, pieces));
  whole.n = recipe.n > 0 ? recipe.n : whole.n * pieces;
  whole.d /= pieces;
  whole.pieces = pieces;
  recipe = whole;
  return notice;
}

}  // namespace

std::vector<std::string> dataset_names() {
  std::vector<std::string> names(sources.size());
  std::ranges::transform(sources, names.begin(), &Source::name);
  return names;
}

bool is_large_download(const Recipe& recipe) { return recipe.dataset == "gpt2"; }

std::string resolve(Recipe& recipe, bool may_download) {
  if (recipe.pieces != 1) return resolve_pieces(recipe, may_download);
  if (!recipe.table) return source_of(recipe).resolve(recipe, may_download);
  if (recipe.n > recipe.table->n)
    throw InputError(fmt::format("n = {} is more than the table's {} rows", recipe.n, recipe.table->n));
  if (recipe.first_columns ? recipe.d > recipe.table->d : recipe.d != recipe.table->d) {
    throw InputError(
        fmt::format("d = {} is not the table's {} columns; choose columns with --columns", recipe.d, recipe.table->d));
  }
  return {};
}

std::size_t spare_rows(const Recipe& recipe) {
  if (recipe.table) return recipe.table->n * recipe.pieces - recipe.n;
  const Spare spare = source_of(recipe).spare;
  if (spare != Spare::rest) return spare == Spare::endless ? SIZE_MAX : 0;
  Recipe all = recipe;
  all.n = 0;
  resolve(all, false);
  return all.n - recipe.n;
}

Table make(const Recipe& recipe, int threads) {
  if (recipe.pieces != 1) {
    Table table = make(uncut(recipe), threads);
    table.n = recipe.n;
    table.d = recipe.d;
    return table;
  }
  if (!recipe.table) return source_of(recipe).make(recipe, threads);
  Table first_rows = *recipe.table;
  first_rows.n = recipe.n;
  if (recipe.d != first_rows.d) {
    std::vector<std::size_t> columns(recipe.d);
    std::iota(columns.begin(), columns.end(), 0);
    first_rows = take_columns(first_rows, columns);
  }
  return first_rows.type == recipe.type ? first_rows : converted(first_rows, recipe.type, threads);
}

}  // namespace kmbench::data

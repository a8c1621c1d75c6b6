// The data sets that an experiment can name.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "datasets/table.hpp"

namespace kmbench::data {

/// All that decides a table's values.
struct Recipe {
  std::string dataset;
  std::size_t n = 0;  ///< 0 takes all the rows of real data
  std::size_t d = 0;  ///< 0 takes all its columns
  Element type = Element::float32;
  std::uint64_t seed = 1;
  std::size_t pieces = 1;  ///< each row of the data set is cut into so many rows; n and d are of those

  double low = 0;  ///< generated values, or their blobs' centres, lie between these two
  double high = 255;
  bool whole = false;        ///< generated values are whole numbers
  std::size_t clusters = 0;  ///< how many blobs

  std::shared_ptr<const Table> table;  ///< the user's own, in place of a named data set
  bool first_columns = false;          ///< d may be less than that table's
  std::string missing;                 ///< set by `resolve` if the data is not at hand

  bool operator==(const Recipe&) const = default;
};

std::vector<std::string> dataset_names();

/// Whether the data set is too large to download unasked.
bool is_large_download(const Recipe& recipe);

/// Fills in the sizes that the data decides, and renames a data set whose real data cannot be had. Allocates nothing
/// large. Returns what the user should be told, if anything. Throws InputError if the recipe cannot be made.
std::string resolve(Recipe& recipe, bool may_download);

/// How many more rows a resolved recipe could have without a change to its first n.
std::size_t spare_rows(const Recipe& recipe);

/// For a resolved recipe.
Table make(const Recipe& recipe, int threads);

}  // namespace kmbench::data

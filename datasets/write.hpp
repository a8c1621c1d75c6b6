// Tables and labels, in the format that the file's name asks for.
#pragma once

#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "datasets/files.hpp"
#include "kmbench/kmeans.hpp"
#include "kmbench/nearest.hpp"

namespace kmbench::data {

/// Throws InputError if the name promises a format that these do not write.
void require_table_name(const fs::path& path);

/// Column names as they read back from `write_table`'s text; saving them again changes nothing. An apostrophe keeps a
/// name text: in a spreadsheet that would run it as a formula, and in a reader that would take it for a number.
std::vector<std::string> saved_names(std::span<const std::string> names);

/// `.npy`, or text that reads back to the same bits: with tabs for `.tsv`, spaces for `.txt` and `.xyz`, else commas.
void write_table(const AtomicFile& file, const Points& points, std::span<const std::string> names);

/// `.npy`, with `row` labels to a row if that is not 0; or one label to a line.
void write_labels(const AtomicFile& file, const Labels& labels, std::size_t row = 0);

/// A label for each row of the file, with -1 for the `dropped` ones; so `.npy` is int32.
void write_row_labels(const AtomicFile& file, const Labels& labels, std::span<const std::size_t> dropped);

/// The roots of the squares, for each row of the file, with NaN for the `dropped` ones.
void write_row_distances(const AtomicFile& file, std::span<const double> squares, std::span<const std::size_t> dropped);

/// A search's answer, and the rows that were left out of its two files.
struct NeighbourTable {
  NearestAnswer answer;
  std::size_t k;
  std::span<const std::size_t> dropped_points;
  std::span<const std::size_t> dropped_queries;
};
enum class NeighbourColumns : std::uint8_t { neighbours, distances, both };

/// k columns of each kind, for each row of the queries' file. A dropped one gets -1 and NaN. As `.npy`, neighbours
/// alone are int64.
void write_neighbours(const AtomicFile& file, const NeighbourTable& table, NeighbourColumns columns);

/// A row for each query and each of its neighbours, with their numbers in their files and the distance.
void write_pairs(const AtomicFile& file, const RadiusResult& found, std::span<const std::size_t> dropped_points,
                 std::span<const std::size_t> dropped_queries);

}  // namespace kmbench::data

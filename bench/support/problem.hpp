// All that the harness knows of a problem. bench/problems has a file for each.
#pragma once

#include <filesystem>
#include <memory>

#include "datasets/table.hpp"
#include "kmbench/registry.hpp"

namespace kmbench::bench {

struct Case;
struct Reply;
class Task;
class Worker;

struct ProblemDescriptor {
  /// Its jobs have k, a start and the options of k-means, and its answers a count of rounds.
  bool has_rounds;
  /// Its tables give the mean time beside the median, as its paper does.
  bool shows_mean;
  std::size_t (Shape::*output_bytes)() const;
  /// Throws InputError unless a case's sizes suit it.
  void (*check)(const Case&);
  /// For a resolved case. Throws InputError if the data is not within the contract.
  std::unique_ptr<Task> (*make_task)(const Case&, const data::Table& points, int threads,
                                     const std::filesystem::path& scratch);
  /// Tries a worker for so many rounds on a job with this shape's rows, columns, type and threads. An ok reply's reason
  /// is the fault that it found, if any. Null if the judge needs no such help.
  Reply (*probe)(Worker&, const Shape&, int rounds, const std::filesystem::path& scratch);
};

extern const ProblemDescriptor kmeans_descriptor;
extern const ProblemDescriptor nearest_descriptor;

inline const ProblemDescriptor& descriptor_of(Problem problem) {
  return *std::array{&kmeans_descriptor, &nearest_descriptor}.at(static_cast<std::size_t>(problem));
}

}  // namespace kmbench::bench

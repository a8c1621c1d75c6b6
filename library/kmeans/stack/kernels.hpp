// A batch on a GPU: its problems' rows in one table, and the kernels that each cover all the problems.
#pragma once

#include "library/core/cuda/gpu.hpp"
#include "library/core/random.hpp"
#include "library/distance/cuda/half_table.hpp"
#include "library/kmeans/rules.hpp"

namespace kmbench::engine::gpu::stack {

struct Problem {
  unsigned first_row = 0;
  unsigned n = 0;
  /// Set when the problem meets something that these kernels do not handle. It is then fitted by itself.
  unsigned is_left = 0;
  Progress progress{};
  unsigned blocks_done = 0;  ///< for `is_last_block`
  double scale = 1;          ///< of its frame
  double least_movement = -1;
};

/// A block's share of the rows.
struct Part {
  unsigned problem;
  unsigned first;
  unsigned end;
};

/// All the arrays are in device memory.
struct Stack {
  Points points;
  const double* weights = nullptr;
  Problem* problems = nullptr;
  unsigned count = 0;  ///< of the problems
  unsigned k = 0;
  double* centres = nullptr;  ///< [problem][cluster][column]
  SumShape shape{};           ///< that holds any problem's sums
  const int* bases = nullptr;
  const double* anchors = nullptr;
};

struct Rounds : Stack {
  Rules rules{};  ///< as for a mean variance of 1
  const Part* parts = nullptr;
  unsigned part_count = 0;
  unsigned padded_k = 0;
  double* offsets = nullptr;  ///< of each problem's frame
  half::Table packed_points{};
  half::Table packed_centres{};
  unsigned* labels = nullptr;       ///< among all the problems' centres
  std::uint64_t* sums = nullptr;    ///< for each problem, its clusters' and then their total
  std::uint8_t* touched = nullptr;  ///< as in a RoundState, and so are the moves
  double* moves = nullptr;
  double* means = nullptr;  ///< of each problem's rows, for its variance
};

// These write the centres. Each leaves a problem for which it cannot find all k.

/// The first distinct rows among `size` places. Problem p has the list that begins at places[lists[p]].
void queue_distinct_start(cuda::Gpu& gpu, const Stack& stack, const unsigned* places, const unsigned* lists,
                          unsigned size);
void queue_greedy_start(cuda::Gpu& gpu, const Stack& stack, const Random& random);
/// For one column of any type but float64, and up to `most_rows` in a problem.
void queue_optimal_start(cuda::Gpu& gpu, const Stack& stack, std::size_t most_rows);

/// The most rows times k that `queue_optimal_start` takes, and the memory that it needs besides 24 bytes a row.
inline constexpr std::size_t most_optimum_cells = std::size_t{1} << 20;
inline constexpr std::size_t most_optimum_bytes = std::size_t{256} << 20;

/// Packs the points, in a frame for each problem. `widest` is the greatest range of a column of the whole table.
void queue_points(cuda::Gpu& gpu, const Rounds& rounds, double widest);
/// Packs the centres. The sums must be zero.
void queue_centres(cuda::Gpu& gpu, const Rounds& rounds);
/// So many assignments, each with its update. A problem that has ended makes none.
void queue_rounds(cuda::Gpu& gpu, const Rounds& rounds, int count);

/// Copies the labels and the centres of the problems that are marked.
void queue_keeping(cuda::Gpu& gpu, const Rounds& rounds, const std::uint8_t* marks, unsigned* labels, double* centres);
/// Numbers each label within its own problem.
void queue_own_labels(cuda::Gpu& gpu, const Rounds& rounds, const unsigned* labels, const Labels& to);

}  // namespace kmbench::engine::gpu::stack

// What a backend does to rows outside the strategies. The driver, the starts and prepared centres are written
// once on top of this, and every backend returns the same bits.
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "library/core/context.hpp"
#include "library/core/exact_sum.hpp"
#include "library/distance/distance_table.hpp"
#include "library/kmeans/rules.hpp"

namespace kmbench::engine {

/// Some of a backend's memory.
using Buffer = std::shared_ptr<void>;
using SharedInput = std::shared_ptr<const void>;

/// How a distance's squares are added.
enum class Adding : std::uint8_t {
  in_order,  ///< as the contract has it
  /// Column c goes to sum c % 32. Sum l then takes in sum l + 16, l + 8, and so on. That suits vectors and warps.
  interleaved,
};
inline constexpr unsigned interleaved_sums = 32;

struct Nearer {
  std::uint32_t row;
  std::uint32_t candidate;
  double distance;  ///< squared and interleaved
};

/// Compares a table with some of its own rows, by the int8 scorer.
class RadiusSearch : Immovable {
 public:
  virtual ~RadiusSearch() = default;

  /// Each pair of a row and a place in `candidates` whose squared distance is below the row's limit, in any order.
  virtual std::vector<Nearer> find(std::span<const std::uint32_t> candidates, std::span<const double> limits) = 0;
};

struct KeyedRow {
  double key;
  std::size_t row;  ///< among all the ranks'
  std::size_t label;
  double weight;
  double distance;

  /// A tie goes to the lowest row.
  [[nodiscard]] std::pair<double, std::size_t> rank() const { return {key, row}; }
};

struct SumChange {
  std::size_t at;
  std::uint64_t amount;
};

/// Some rows, and the centres that their labels name.
struct LabelledPiece {
  std::size_t first = 0;  ///< among this rank's rows
  Points points;
  const double* centres = nullptr;
  Labels labels;
};

/// Spans are in host memory. Pointers, points and labels are in the backend's, unless they are called `host`. Weights
/// are null for none. A GPU only queues the work, unless the host gets a result.
class RowKernels : Immovable {
 public:
  RowKernels(Memory memory, int threads) : memory_(memory), threads_(threads) {}
  virtual ~RowKernels() = default;

  /// The backend's own.
  [[nodiscard]] Memory memory() const { return memory_; }
  [[nodiscard]] int threads() const { return threads_; }

  virtual Buffer allocate(std::size_t bytes) = 0;
  virtual void clear(void* memory, std::size_t bytes) = 0;
  virtual void copy(void* to, Memory to_memory, const void* from, Memory from_memory, std::size_t bytes) = 0;
  /// Until the backend is idle.
  virtual void wait() {}

  Buffer zeros(std::size_t bytes) {
    Buffer made = allocate(bytes);
    clear(made.get(), bytes);
    return made;
  }
  void upload(void* to, const void* host, std::size_t bytes) { copy(to, memory_, host, Memory::host, bytes); }
  void download(void* host, const void* from, std::size_t bytes) { copy(host, Memory::host, from, memory_, bytes); }
  template <class T>
  T read(const T* from) {
    T value{};
    download(&value, from, sizeof value);
    return value;
  }
  /// The bytes where they lie, if that is the backend's memory, and otherwise a copy.
  SharedInput share(const void* from, std::size_t bytes, Memory where = Memory::host) {
    if (where == memory_) return {SharedInput(), from};
    const Buffer made = allocate(bytes);
    copy(made.get(), memory_, from, where, bytes);
    return made;
  }

  /// Returns a flag in host memory that says, once the backend is idle, whether the arrays differ. It lasts until the
  /// context's next comparison.
  virtual const int* compare(const void* one, const void* other, std::size_t bytes) = 0;

  virtual void gather(const Points& points, std::span<const std::size_t> rows, void* to) = 0;
  virtual std::vector<ColumnRange> scan(const Points& points) = 0;
  virtual void widen(const Points& points, float* to) = 0;
  /// Writes rows of `unit_type`. Returns the first row of zeros, or n.
  virtual std::size_t scale_rows(const Points& points, void* to) = 0;
  /// Copies labels to an array of another width.
  virtual void convert(const Labels& from, const Labels& to) = 0;
  /// How many rows each cluster has, leaving out those whose weight is 0.
  virtual std::vector<std::size_t> count(const Labels& labels, const double* weights, std::size_t k) = 0;

  /// Each point's squared distance from its centre.
  virtual void measure(const LabelledPiece& piece, Adding adding, double* distances) = 0;
  /// Of each value times its weight, rounded.
  virtual WideSum total(const double* values, const double* weights, std::size_t n) = 0;
  /// As `inertia_of_blocks`.
  virtual std::vector<double> inertia(const LabelledPiece& piece, const double* weights) = 0;
  /// Writes each point's distance from each centre, in the table's type. Returns false if a point is not finite.
  virtual bool transform(const Points& points, const DistanceTable& table, void* distances) = 0;

  /// Adds each point to its cluster's sums, of which there are k.
  virtual void add_to_sums(const LabelledPiece& piece, const double* weights, std::size_t k, const SumLayout& layout,
                           std::uint64_t* sums) = 0;
  virtual void change_sums(std::uint64_t* sums, std::span<const SumChange> changes) = 0;
  virtual void move_centres(const Update& update) = 0;
  /// In rising order.
  virtual std::vector<std::size_t> empty_clusters(const SumShape& shape, const std::uint64_t* sums, std::size_t k) = 0;
  /// Up to `count` of the piece's rows that an empty cluster may take, by its own numbers. Keys are minus the
  /// distances.
  virtual std::vector<KeyedRow> farthest(const LabelledPiece& piece, const double* weights, const Rules& rules,
                                         std::size_t count) = 0;

  /// The table must outlive the search, and lie within the ranges.
  virtual std::unique_ptr<RadiusSearch> search_in(const Points& table, std::span<const ColumnRange> columns) = 0;

 private:
  Memory memory_;
  int threads_;
};

/// The caller must hold the context's lock while it uses them.
std::unique_ptr<RowKernels> row_kernels(ContextState& context, int threads);

namespace cpu {
std::unique_ptr<RowKernels> row_kernels(int threads);
}
namespace gpu {
std::unique_ptr<RowKernels> row_kernels(ContextState& context, int threads);
}

}  // namespace kmbench::engine

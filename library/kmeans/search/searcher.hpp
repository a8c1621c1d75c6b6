// A search's state in a backend's memory, and its steps over a job's rows.
#pragma once

#include "library/core/random.hpp"
#include "library/kmeans/job_rows.hpp"
#include "library/kmeans/search/kernels.hpp"

namespace kmbench::engine::search {

/// Each column's middle, from some rows: the median of three means, which one outlier does not move.
std::vector<double> middle_of(std::span<const double> rows, std::size_t d);
inline constexpr std::size_t middle_rows = 48;

/// The caller must hold the context's lock while it constructs, uses or destroys this. All ranks make the same calls.
class Searcher : Immovable {
 public:
  struct Setup {
    std::size_t k = 0;
    std::vector<double> offsets;
    std::span<const ColumnRange> columns;  ///< that hold the rows and the centres
    std::size_t steps = 1;                 ///< in a pass
    bool keeps_lists = false;
    double greatest_weight = 0;  ///< if it is above those of the rows
    std::string_view strategy{};
  };

  /// It packs the rows if there is room to keep them. A `load` must come before any step.
  Searcher(JobRows& rows, Setup setup);

  /// Starts from rows of the whole table.
  void load(std::span<const std::size_t> rows);
  /// As the kernels' own, in the backend's memory. With a history, `store` must get the arrays that `load` got.
  void load(const Points& centres, const double* history);
  void store(double* centres, double* history);

  /// Begins a pass, whose steps then follow in any order.
  void deal(Random& random);
  void step(std::size_t step, const Rule& rule);
  /// In groups of at least so many centres.
  void move(std::int32_t step, std::size_t group_size, float price, Random& random);

  /// Of the one pass that was audited.
  [[nodiscard]] Outcome outcome() const;

 private:
  /// The backend's, or the host's if a GPU has no room for the centres.
  [[nodiscard]] RowKernels& row_kernels() const { return host_ ? *host_ : rows_.kernels(); }
  template <class T>
  T* allocate(std::size_t count, bool zeroed = false);
  void make_table(std::size_t rows, bool keeps_lists);
  void assign_in_pieces(std::size_t step, const Rule& rule);

  JobRows& rows_;
  std::unique_ptr<RowKernels> host_;
  std::vector<Buffer> memory_;
  State state_;
  Deal deal_;
  bool is_resident_ = false;
  std::size_t most_rows_;  ///< of a batch
  Table table_;            ///< all the rows, or room for a batch
  std::uint32_t* order_ = nullptr;
  double queued_ = 0;  ///< multiplications
  std::vector<Trace> host_traces_;
  std::vector<std::uint32_t> host_lists_;
  std::unique_ptr<Kernels> kernels_;
};

}  // namespace kmbench::engine::search

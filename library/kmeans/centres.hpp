// What stands behind a PreparedCentres: the centres in the backend's memory, and the tables that are made from them.
#pragma once

#include <array>
#include <memory>

#include "library/kmeans/fit.hpp"
#include "library/kmeans/sparse/centres.hpp"

namespace kmbench::engine {

/// The caller must hold the context's lock while it constructs, uses or destroys this.
class Centres : Immovable {
 public:
  Centres(const Context& context, const Points& centres, Metric metric, Memory memory);

  [[nodiscard]] const Context& context() const { return context_; }
  [[nodiscard]] RowKernels& kernels() const { return *kernels_; }

  void predict(const MatrixView& view, const Labels& labels, Memory memory);
  void transform(const MatrixView& view, void* distances, Element type, Memory memory);
  double inertia(const MatrixView& view, const Weights& weights);

 private:
  std::unique_ptr<Prepared> prepare(const MatrixView& view);
  bool label_quickly(JobRows& rows, const Labels& labels);
  [[nodiscard]] std::span<const double> given() const { return {static_cast<const double*>(given_.get()), k_ * d_}; }
  const sparse::Scorer& sparse_scorer();
  const DistanceTable& table_in(Element type);
  template <class Real>
  Buffer make_table(DistanceTable& table);

  Context context_;
  std::unique_ptr<RowKernels> kernels_;
  std::size_t k_;
  std::size_t d_;
  FitOptions options_;
  Buffer given_;
  Buffer scaled_;  ///< at unit length for the cosine metric, and otherwise the same

  std::vector<ColumnRange> reach_;  ///< the job's columns
  Job job_;
  std::unique_ptr<Lloyd> lloyd_;  ///< whose assigner keeps the packed centres, for points of the job's type

  struct Table {
    DistanceTable view;
    Buffer memory;
  };
  std::array<Table, 2> tables_;  ///< in float32 and float64
  std::optional<sparse::Scorer> sparse_scorer_;
};

}  // namespace kmbench::engine

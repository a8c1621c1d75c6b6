// The end of a round on the GPU, for a job with options. It leaves a table of new centres, which the strategy's own
// update then takes in place of dividing each sum by its count.
#pragma once

#include "library/kmeans/cuda/strategies.hpp"

namespace kmbench::engine::gpu {

class DeviceMeans {
 public:
  explicit DeviceMeans(const Job& job);

  /// Takes the totals of all the ranks and the present centres, in device memory, and returns the table. It waits for
  /// the GPU only if the job inspects its rounds.
  const double* take(const unsigned long long* totals, const double* centres, int round);

 private:
  void queue(const unsigned long long* totals, const double* centres);
  std::vector<double> read_moves();

  const Job& job_;
  Gpu& gpu_;
  SumLayout layout_;
  cuda::Array<int> bases_;
  cuda::Array<double> means_;
  cuda::Array<double> moves_;  ///< squared; negative for an empty cluster
};

}  // namespace kmbench::engine::gpu

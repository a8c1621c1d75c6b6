#pragma once

#include <memory>
#include <span>

#include "kmbench/kmeans.hpp"
#include "kmbench/solver.hpp"

namespace kmbench::reference {

/// The reference's assignment step, over points that are already on the GPU.
class Assigner : Immovable {
 public:
  virtual ~Assigner() = default;
  virtual void assign(std::span<const double> centres, const Labels& labels) = 0;
};

/// Null when there is no GPU, or the job does not fit it.
std::unique_ptr<Assigner> gpu_assigner(const KMeansJob& job);

}  // namespace kmbench::reference

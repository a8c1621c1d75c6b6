// In a build without CUDA the reference always assigns on the host.
#include "impls/reference/assign_gpu.hpp"

namespace kmbench::reference {

std::unique_ptr<Assigner> gpu_assigner(const KMeansJob& /*job*/) { return nullptr; }

}  // namespace kmbench::reference

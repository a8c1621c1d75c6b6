#include "library/core/cuda/support.hpp"

#include <gtest/gtest.h>

namespace kmbench::cuda {
namespace {

TEST(CudaSupport, ACardIsToldWhatItLacks) {
  const auto says = [](const std::string& why, const char* words) { return why.find(words) != std::string::npos; };
  const CudaBuild ampere{{80}, {80}, 12060};
  EXPECT_EQ(why_unsupported(ampere, 86, 12000), "");
  EXPECT_EQ(why_unsupported(ampere, 120, 12080), "");
  EXPECT_EQ(why_unsupported({{}, {}, 12060}, 90, 12000), "");
  EXPECT_PRED2(says, why_unsupported(ampere, 75, 12060), "CUDAARCHS=75 make");
  EXPECT_PRED2(says, why_unsupported({{80}, {}, 12060}, 90, 12060), "no code for sm_90");
  EXPECT_PRED2(says, why_unsupported(ampere, 90, 12020), "the driver, for CUDA 12.2, cannot compile");
  EXPECT_PRED2(says, why_unsupported(ampere, 61, 12060), "compute capability 6.1");
  EXPECT_FALSE(says(why_unsupported(ampere, 61, 12060), "make"));
}

}  // namespace
}  // namespace kmbench::cuda

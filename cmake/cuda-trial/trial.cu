// The headers at which an nvcc stops when the host compiler or the C library is too new for it.
#include <cooperative_groups.h>
#include <cuda_fp16.h>

#include <algorithm>
#include <chrono>
#include <cmath>
#include <functional>
#include <memory>
#include <span>

__global__ void halve(std::span<float> values) { values[threadIdx.x] = __half2float(__float2half(values[0])); }

int main() { halve<<<1, 1>>>({}); }

#include "library/core/cuda/warp.cuh"
#include "library/neighbors/product_kernels.hpp"

namespace kmbench::engine::gpu {
namespace {

constexpr unsigned threads = 256;

__global__ void products_kernel(const Points points, const Pairs pairs, double* products) {
  const std::size_t at = cuda::thread_index();
  if (at >= pairs.count * pairs.each) return;
  const double* query = pairs.queries + at / pairs.each * points.d;
  const std::size_t row = pairs.rows != nullptr ? pairs.rows[at] : at % pairs.each;
  double sum = 0;
  cuda::visit(points, [&](const auto* x) {
    for_values(x + row * points.d, static_cast<unsigned>(points.d),
               [&](unsigned c, double value) { sum += query[c] * value; });
  });
  products[at] = sum;
}

/// A warp for each row.
template <class Real>
__global__ void lengthen_kernel(const Points points, const double* column, Real* to) {
  const std::size_t row = cuda::thread_index() / 32;
  if (row >= points.n) return;
  to += row * (points.d + 1);
  cuda::visit(points, [&](const auto* x) {
#pragma unroll 4
    for (std::size_t c = lane(); c < points.d; c += 32)
      to[c] = static_cast<Real>(static_cast<double>(x[row * points.d + c]));
  });
  if (lane() == 0) to[points.d] = static_cast<Real>(column[row]);
}

}  // namespace

void queue_products(ContextState& context, const Points& points, const Pairs& pairs, double* products) {
  products_kernel<<<cuda::blocks_for(pairs.count * pairs.each, threads), threads, 0, cuda::gpu_of(context).stream()>>>(
      points, pairs, products);
  cuda::check_launch("the inner products");
}

void queue_lengthening(ContextState& context, const Points& points, const double* column, void* to, Element type) {
  const auto queue = [&](auto* typed) {
    lengthen_kernel<<<cuda::blocks_for(32 * points.n, threads), threads, 0, cuda::gpu_of(context).stream()>>>(
        points, column, typed);
  };
  type == Element::float32 ? queue(static_cast<float*>(to)) : queue(static_cast<double*>(to));
  cuda::check_launch("lengthening the rows");
}

}  // namespace kmbench::engine::gpu

#include "library/neighbors/product_kernels.hpp"

#include "library/core/cuda/card.hpp"
#include "library/core/slices.hpp"

namespace kmbench::engine {
namespace {

/// A sum in column order waits for each addition, so several go side by side.
template <class T>
void multiply_pairs(const T* x, std::size_t d, const Pairs& pairs, std::size_t first, std::size_t last,
                    double* products) {
  constexpr std::size_t together = 6;
  while (first < last) {
    const double* query = pairs.queries + first / pairs.each * d;
    const std::size_t count = std::min({together, last - first, pairs.each - first % pairs.each});
    std::array<const T*, together> rows{};
    for (std::size_t r = 0; r < together; ++r) {
      const std::size_t at = first + std::min(r, count - 1);
      rows[r] = x + (pairs.rows != nullptr ? pairs.rows[at] : at % pairs.each) * d;
    }
    std::array<double, together> sums{};
    for (std::size_t c = 0; c < d; ++c) {
#pragma GCC unroll 6
      for (std::size_t r = 0; r < together; ++r) sums[r] += query[c] * static_cast<double>(rows[r][c]);
    }
    std::copy_n(sums.begin(), count, products + first);
    first += count;
  }
}

template <class Real>
void lengthen(const Points& points, std::span<const double> column, Real* to, int threads) {
  const std::size_t d = points.d;
  for_row_slices(Team(threads, points.n * d, 0x20000), points.n, d,
                 [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
                   points.visit([&](const auto* x) {
                     for (std::size_t i = first; i < last; ++i) {
                       std::transform(x + i * d, x + (i + 1) * d, to + i * (d + 1),
                                      [](auto value) { return static_cast<Real>(static_cast<double>(value)); });
                       to[i * (d + 1) + d] = static_cast<Real>(column[i]);
                     }
                   });
                 });
}

}  // namespace

std::vector<double> products_of(ContextState& context, const Points& points, const Pairs& pairs, int threads) {
  std::vector<double> products(pairs.count * pairs.each);
  if (context.backend() == Backend::cpu) {
    for_row_slices(
        Team(threads, products.size() * points.d, 0x10000), products.size(), points.d,
        [&](std::size_t /*part*/, std::size_t first, std::size_t last) {
          points.visit([&](const auto* x) { multiply_pairs(x, points.d, pairs, first, last, products.data()); });
        });
  } else if constexpr (built_with_cuda) {
    const std::unique_ptr<RowKernels> kernels = row_kernels(context, threads);
    const SharedInput queries = kernels->share(pairs.queries, pairs.count * points.d * sizeof(double));
    const SharedInput rows =
        pairs.rows != nullptr ? kernels->share(pairs.rows, products.size() * sizeof *pairs.rows) : nullptr;
    const Buffer found = kernels->allocate(products.size() * sizeof(double));
    gpu::queue_products(context, points,
                        {static_cast<const double*>(queries.get()), pairs.count,
                         static_cast<const std::uint32_t*>(rows.get()), pairs.each},
                        static_cast<double*>(found.get()));
    kernels->download(products.data(), found.get(), products.size() * sizeof(double));
  }
  return products;
}

LengthenedRows::LengthenedRows(ContextState& context, const Points& points, std::span<const double> column,
                               Element type, int threads) {
  const std::unique_ptr<RowKernels> kernels = row_kernels(context, threads);
  memory_ = kernels->allocate(points.n * (points.d + 1) * size_of(type));
  if (context.backend() == Backend::cpu) {
    type == Element::float32 ? lengthen(points, column, static_cast<float*>(memory_.get()), threads)
                             : lengthen(points, column, static_cast<double*>(memory_.get()), threads);
  } else if constexpr (built_with_cuda) {
    const SharedInput shared = kernels->share(column.data(), column.size_bytes());
    gpu::queue_lengthening(context, points, static_cast<const double*>(shared.get()), memory_.get(), type);
  }
  data_ = context.prepare({memory_.get(), type, points.n, points.d + 1, 0, kernels->memory()}, threads);
}

}  // namespace kmbench::engine

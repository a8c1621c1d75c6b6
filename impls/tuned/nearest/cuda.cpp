// `tuned-cuda` for nearest neighbours.
#include "impls/tuned/nearest/cuda.hpp"

#include "impls/tuned/cuda/staging.hpp"
#include "kmbench/registry.hpp"

namespace kmbench::tuned::gpu {
namespace {

/// Below this, sorting costs more than it saves.
constexpr std::size_t fewest_to_sort = 512;

class TunedSearch final : public Solver {
 public:
  TunedSearch(const NearestJob& job, NearestAnswer& answer)
      : job_(job), answer_(answer), points_(job.points.bytes()), neighbours_(job.points.n), distances_(job.points.n) {}

  void load() override { upload({{points_.get(), job_.points.data, points_.bytes()}}, job_.threads); }

  void solve() override {
    const Points points{points_.get(), job_.points.type, job_.points.n, job_.points.d};
    const auto order = points.n < fewest_to_sort ? cuda::Buffer<std::uint32_t>() : spatial_order(points);
    search_in_order(points, order.get(), neighbours_.get(), distances_.get());
    cuda::synchronize();
  }

  void fetch() override {
    download({{answer_.neighbours.data(), neighbours_.get(), neighbours_.bytes()},
              {answer_.distances.data(), distances_.get(), distances_.bytes()}},
             job_.threads);
  }

 private:
  const NearestJob& job_;
  NearestAnswer& answer_;
  cuda::Buffer<std::byte> points_;
  cuda::Buffer<std::uint32_t> neighbours_;
  cuda::Buffer<double> distances_;
};

Needs needs(const Shape& shape) {
  if (shape.d > 0x10000) return {"d is at most 65536"};
  return {.host_bytes = 4 * mailbox_bytes, .device_bytes = shape.point_bytes() + shape.n * (11 * shape.d + 80)};
}

const Registration registration({
    .name = "tuned-cuda",
    .source = "kmbench",
    .summary = "Hilbert order and a tree of boxes; a warp of neighbouring points searches together",
    .device = cuda::device,
    .precision = Precision::exact,
    .promise = Verdict::exact,
    .needs = needs,
    .make = nearest_solver<TunedSearch>,
});

}  // namespace
}  // namespace kmbench::tuned::gpu

#include "library/neighbors/cuda.hpp"

#include "library/core/trace.hpp"
#include "library/neighbors/search.hpp"

namespace kmbench::engine::gpu {
namespace {

/// Below this, sorting costs more than it saves.
constexpr std::size_t fewest_to_sort = 512;

class DeviceSearch final : public Search {
 public:
  DeviceSearch(Gpu& gpu, int threads, NearestAnswer& answer)
      : gpu_(gpu),
        threads_(threads),
        answer_(answer),
        neighbours_(gpu, answer.neighbours.size()),
        distances_(gpu, answer.distances.size()) {}

  void solve(Prepared& data) override {
    if (data.is_streamed()) throw Declined("the points do not fit in GPU memory, as this search needs; use the CPU");
    const TraceRange range(strategy());
    const Points& points = data.points();
    const auto order =
        points.n < fewest_to_sort ? cuda::Array<std::uint32_t>() : spatial_order(gpu_, points, data.columns(threads_));
    search_in_order(gpu_, points, order.get(), neighbours_.get(), distances_.get());
    gpu_.synchronize();
  }

  void fetch() override {
    gpu_.download({{answer_.neighbours.data(), neighbours_.get(), neighbours_.bytes()},
                   {answer_.distances.data(), distances_.get(), distances_.bytes()}},
                  threads_);
  }

 private:
  Gpu& gpu_;
  int threads_;
  NearestAnswer& answer_;
  cuda::Array<std::uint32_t> neighbours_;
  cuda::Array<double> distances_;
};

}  // namespace

std::unique_ptr<Search> make_device_search(ContextState& context, int threads, NearestAnswer& answer) {
  return std::make_unique<DeviceSearch>(cuda::gpu_of(context), threads, answer);
}

}  // namespace kmbench::engine::gpu

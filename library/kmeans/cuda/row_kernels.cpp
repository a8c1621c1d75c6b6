// RowKernels on the GPU.
#include "library/kmeans/row_kernels.hpp"

#include "library/core/cuda/device_points.hpp"
#include "library/kmeans/cuda/cluster_sums.hpp"
#include "library/kmeans/cuda/radius_search.hpp"

namespace kmbench::engine::gpu {
namespace {

class DeviceKernels final : public RowKernels {
 public:
  DeviceKernels(Gpu& gpu, int threads) : gpu_(gpu), threads_(threads) {}

  Buffer allocate(std::size_t bytes) override { return buffer_of({gpu_, bytes}); }

  Buffer zeros(std::size_t bytes) override {
    cuda::Array<std::byte> array(gpu_, bytes);
    array.zero();
    return buffer_of(std::move(array));
  }

  SharedInput share(const void* host, std::size_t bytes) override {
    Buffer copy = allocate(bytes);
    gpu_.upload({{copy.get(), host, bytes}}, threads_);
    return copy;
  }

  void download(void* host, const void* from, std::size_t bytes) override {
    gpu_.download({{host, from, bytes}}, threads_);
  }

  void gather(const Points& points, std::span<const std::size_t> rows, void* to) override {
    const cuda::Array<std::size_t> listed(gpu_, rows);
    copy_rows(gpu_, view_of(points), listed.get(), rows.size(), static_cast<std::byte*>(to));
  }

  std::vector<ColumnRange> scan(const Points& points) override { return scan_columns(gpu_, points); }
  void widen(const Points& points, float* to) override { widen_rows(gpu_, points, to); }
  std::size_t scale_rows(const Points& points, void* to) override { return gpu::scale_rows(gpu_, points, to); }

  void measure(const Points& points, const double* centres, const Labels& labels, Adding adding,
               std::span<double> distances) override {
    const cuda::Array<double> found(gpu_, points.n);
    queue_distances(gpu_, points, centres, labels, adding == Adding::in_order, found.get());
    download(distances.data(), found.get(), found.bytes());
  }

  void add_to_sums(const Points& points, const double* weights, const Labels& labels, std::size_t k,
                   const SumLayout& layout, std::uint64_t* sums) override {
    if (k > most_summed_clusters) throw InputError("in chunks on the GPU, k is at most 16,777,216");
    const cuda::Array<double> anchors(gpu_, std::span<const double>(layout.anchors));
    const cuda::Array<std::uint8_t> touched(gpu_, k);
    cuda::Array<unsigned> counts(gpu_, Buckets::size_for(k));
    const cuda::Array<unsigned> cursors(gpu_, counts.size());
    const cuda::Array<uint2> entries(gpu_, points.n);
    counts.zero();
    queue_sums(gpu_, {points, weights, labels, static_cast<unsigned>(k)},
               {layout, anchors.get(), reinterpret_cast<unsigned long long*>(sums), touched.get()},
               {Buckets::shift_for(k), counts.get(), cursors.get(), entries.get()});
  }

  std::vector<double> inertia(const Points& points, const double* weights, const double* centres, std::size_t /*k*/,
                              const Labels& labels) override {
    return inertia_of_blocks(gpu_, points, weights, centres, labels);
  }

  std::unique_ptr<RadiusSearch> search_in(const Points& table, std::span<const ColumnRange> columns) override {
    return radius_search(gpu_, table, columns, threads_);
  }

 private:
  static Buffer buffer_of(cuda::Array<std::byte> array) {
    const auto owner = std::make_shared<cuda::Array<std::byte>>(std::move(array));
    return {owner, owner->get()};
  }

  Gpu& gpu_;
  int threads_;
};

}  // namespace

std::unique_ptr<RowKernels> row_kernels(ContextState& context, int threads) {
  return std::make_unique<DeviceKernels>(cuda::gpu_of(context), threads);
}

}  // namespace kmbench::engine::gpu

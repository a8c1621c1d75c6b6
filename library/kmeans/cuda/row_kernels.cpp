// RowKernels on the GPU.
#include "library/kmeans/row_kernels.hpp"

#include <cstring>

#include "library/core/cuda/device_points.hpp"
#include "library/distance/transform.hpp"
#include "library/kmeans/cuda/cluster_sums.hpp"
#include "library/kmeans/cuda/passes.hpp"
#include "library/kmeans/cuda/radius_search.hpp"

namespace kmbench::engine::gpu {
namespace {

class DeviceKernels final : public RowKernels {
 public:
  DeviceKernels(Gpu& gpu, int threads) : RowKernels(Memory::device, threads), gpu_(gpu) {}

  Buffer allocate(std::size_t bytes) override {
    const auto owner = std::make_shared<cuda::Array<std::byte>>(gpu_, bytes);
    return {owner, owner->get()};
  }

  void clear(void* memory, std::size_t bytes) override {
    cuda::check(cudaMemsetAsync(memory, 0, bytes, gpu_.stream()), "clearing GPU memory");
  }

  void copy(void* to, Memory to_memory, const void* from, Memory from_memory, std::size_t bytes) override {
    // The driver takes a copy of a few host bytes at once, and so spares the wait.
    if (to_memory == Memory::device && (from_memory == Memory::device || bytes <= 0x10000))
      return cuda::check(cudaMemcpyAsync(to, from, bytes, cudaMemcpyDefault, gpu_.stream()), "a copy on the GPU");
    if (to_memory == Memory::device) return gpu_.upload({{to, from, bytes}}, threads());
    if (from_memory == Memory::device) return gpu_.download({{to, from, bytes}}, threads());
    std::memcpy(to, from, bytes);
  }

  void wait() override { gpu_.synchronize(); }

  const int* compare(const void* one, const void* other, std::size_t bytes) override {
    *gpu_.flag() = 0;
    queue_comparison(gpu_, one, other, bytes, gpu_.flag());
    return gpu_.flag();
  }

  void gather(const Points& points, std::span<const std::size_t> rows, void* to) override {
    const cuda::Array<std::size_t> listed(gpu_, rows);
    copy_rows(gpu_, view_of(points), listed.get(), rows.size(), static_cast<std::byte*>(to));
  }

  std::vector<ColumnRange> scan(const Points& points) override { return scan_columns(gpu_, points); }
  void widen(const Points& points, float* to) override { widen_rows(gpu_, points, to, Element::float32); }
  std::size_t scale_rows(const Points& points, void* to) override { return gpu::scale_rows(gpu_, points, to); }

  void convert(const Labels& from, const Labels& to) override { queue_conversion(gpu_, from, to); }

  std::vector<std::size_t> count(const Labels& labels, const double* weights, std::size_t k) override {
    return count_labels(gpu_, labels, weights, k);
  }

  void measure(const LabelledPiece& piece, Adding adding, double* distances) override {
    queue_distances(gpu_, piece.points, piece.centres, piece.labels, adding == Adding::in_order, distances);
  }

  WideSum total(const double* values, const double* weights, std::size_t n) override {
    return total_of(gpu_, values, weights, n);
  }

  std::vector<double> inertia(const LabelledPiece& piece, const double* weights) override {
    return inertia_of_blocks(gpu_, piece, weights);
  }

  bool transform(const Points& points, const DistanceTable& table, void* distances) override {
    return gpu::transform(gpu_, points, table, distances);
  }

  void add_to_sums(const LabelledPiece& piece, const double* weights, std::size_t k, const SumLayout& layout,
                   std::uint64_t* sums) override {
    if (k > most_summed_clusters) throw InputError("in chunks on the GPU, k is at most 16,777,216");
    const cuda::Array<double> anchors(gpu_, std::span<const double>(layout.anchors));
    if (k == 1 && weights == nullptr && layout.format.count <= most_held_limbs)
      return queue_column_sums(gpu_, piece.points, layout, anchors.get(), sums);
    const cuda::Array<std::uint8_t> touched(gpu_, k);
    cuda::Array<unsigned> counts(gpu_, Buckets::size_for(k));
    const cuda::Array<unsigned> cursors(gpu_, counts.size());
    const cuda::Array<uint2> entries(gpu_, piece.points.n);
    counts.zero();
    queue_sums(gpu_, {piece.points, weights, piece.labels, static_cast<unsigned>(k)},
               {layout, anchors.get(), reinterpret_cast<unsigned long long*>(sums), touched.get()},
               {Buckets::shift_for(k), counts.get(), cursors.get(), entries.get()});
  }

  void change_sums(std::uint64_t* sums, std::span<const SumChange> changes) override {
    queue_changes(gpu_, sums, changes);
  }
  void move_centres(const Update& update) override { queue_update(gpu_, update); }

  std::vector<std::size_t> empty_clusters(const SumShape& shape, const std::uint64_t* sums, std::size_t k) override {
    return gpu::empty_clusters(gpu_, shape, sums, k);
  }

  std::vector<KeyedRow> farthest(const LabelledPiece& piece, const double* weights, const Rules& rules,
                                 std::size_t count) override {
    return gpu::farthest(gpu_, piece, weights, rules, count);
  }

  std::unique_ptr<RadiusSearch> search_in(const Points& table, std::span<const ColumnRange> columns) override {
    return radius_search(gpu_, table, columns, threads());
  }

 private:
  Gpu& gpu_;
};

}  // namespace

std::unique_ptr<RowKernels> row_kernels(ContextState& context, int threads) {
  return std::make_unique<DeviceKernels>(cuda::gpu_of(context), threads);
}

}  // namespace kmbench::engine::gpu

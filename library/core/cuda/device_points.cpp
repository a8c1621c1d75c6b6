#include "library/core/cuda/device_points.hpp"

#include <fmt/core.h>

#include "kmbench/error.hpp"
#include "library/core/cuda/streamed_points.hpp"

namespace kmbench::engine::gpu {
namespace {

/// The kernels' widest load.
constexpr std::size_t load_bytes = 16;

}  // namespace

std::unique_ptr<Prepared> prepare_points(Gpu& gpu, const MatrixView& view, int threads) {
  if (view.d > cuda::max_columns) throw Declined(std::string("on the GPU, ") + cuda::too_many_columns);
  gpu.require_place(view.data, view.memory, "the points");
  if (view.memory == Memory::host && !gpu.has_room(view.n * view.row_bytes() / 3 * 4, 0))
    return std::make_unique<StreamedPoints>(gpu, view, threads);
  return std::make_unique<DevicePoints>(gpu, view, threads);
}

DevicePoints::DevicePoints(Gpu& gpu, const MatrixView& view, int threads) : Prepared(view), gpu_(gpu) {
  if (view.memory == Memory::device && is_packed(view, load_bytes)) return;
  copy_ = cuda::Array<std::byte>(gpu, points().bytes());
  use_copy(copy_.get());
  if (view.memory == Memory::host) {
    const HostPoints packed(view, threads);
    gpu.upload({{copy_.get(), packed.points().data, copy_.bytes()}}, threads);
  } else {
    copy_rows(gpu, view, nullptr, view.n, copy_.get());
    gpu.synchronize();
  }
}

Points DevicePoints::read(std::size_t first, std::size_t count, std::vector<std::byte>& room) const {
  const MatrixView all = view_of(points());
  room.resize(count * all.row_bytes());
  gpu_.download({{room.data(), static_cast<const std::byte*>(all.data) + first * all.row_bytes(), room.size()}});
  return {room.data(), all.type, count, all.d};
}

std::vector<double> DevicePoints::gather(std::span<const std::size_t> rows) const {
  const MatrixView all = view_of(points());
  std::vector<double> values;
  values.reserve(rows.size() * all.d);
  // As many at a time as there is room for.
  std::size_t step = std::max<std::size_t>(1, cuda::slot_bytes / all.row_bytes());
  while (step > 1 && !gpu_.has_room(step * (all.row_bytes() + sizeof rows[0]), 0)) step /= 2;
  std::vector<std::byte> room;
  for (std::size_t done = 0; done < rows.size(); done += step) {
    const cuda::Array<std::size_t> listed(gpu_, rows.subspan(done, std::min(step, rows.size() - done)));
    const cuda::Array<std::byte> taken(gpu_, listed.size() * all.row_bytes());
    copy_rows(gpu_, all, listed.get(), listed.size(), taken.get());
    room.resize(taken.size());
    gpu_.download({{room.data(), taken.get(), room.size()}});
    Points{room.data(), all.type}.visit(
        [&](const auto* x) { values.insert(values.end(), x, x + listed.size() * all.d); });
  }
  return values;
}

std::vector<ColumnRange> DevicePoints::scan(int /*threads*/) const { return scan_columns(gpu_, points()); }

void DevicePoints::check(ValueRule rule) const {
  const std::size_t row = first_row_breaking(gpu_, points(), rule);
  std::vector<std::byte> room;
  if (row < points().n) require_values(read(row, 1, room), rule, row, input());
}

}  // namespace kmbench::engine::gpu

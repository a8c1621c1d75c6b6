#pragma once

#include <nanobind/nanobind.h>
#include <nanobind/ndarray.h>

#include <functional>
#include <numeric>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "kmbench/matrix.hpp"

namespace kmbench::python {

/// One of the caller's arrays, which it keeps alive.
struct Array {
  void* data;
  std::vector<std::size_t> shape;
  std::vector<std::int64_t> strides;  ///< in elements
  Memory memory;
  nanobind::ndarray<nanobind::ro> exported{};
  nanobind::object owner{};
  SparseIndices sparse{};

  /// By DLPack or the buffer protocol.
  explicit Array(const nanobind::ndarray<nanobind::ro>& array)
      : data(const_cast<void*>(array.data())),  // NOLINT(*-const-cast): only outputs are written
        shape(array.shape_ptr(), array.shape_ptr() + array.ndim()),
        strides(array.stride_ptr(), array.stride_ptr() + array.ndim()),
        memory(array.device_type() == nanobind::device::cuda::value ||
                       array.device_type() == nanobind::device::cuda_managed::value
                   ? Memory::device
                   : Memory::host),
        exported(array) {}

  /// On a GPU, by its address, which takes a tenth of the time.
  Array(nanobind::object array, std::uintptr_t address, std::vector<std::size_t> of_shape,
        std::vector<std::int64_t> of_strides)
      : data(reinterpret_cast<void*>(address)),  // NOLINT(*-int-to-ptr)
        shape(std::move(of_shape)),
        strides(std::move(of_strides)),
        memory(Memory::device),
        owner(std::move(array)) {}

  /// Compressed sparse rows, from contiguous arrays whose indices have one type.
  Array(const nanobind::ndarray<nanobind::ro>& values, const nanobind::ndarray<nanobind::ro>& columns,
        const nanobind::ndarray<nanobind::ro>& row_starts, std::size_t d, nanobind::object of_arrays)
      : Array(values) {
    shape = {row_starts.size() - 1, d};
    owner = std::move(of_arrays);
    sparse = {row_starts.data(), columns.data(), std::min(values.size(), columns.size()), columns.itemsize()};
  }

  [[nodiscard]] std::size_t size() const {
    return std::accumulate(shape.begin(), shape.end(), std::size_t{1}, std::multiplies());
  }

  /// For a contiguous array.
  [[nodiscard]] std::span<const double> doubles() const { return {static_cast<const double*>(data), size()}; }
  [[nodiscard]] std::span<const std::uint8_t> bytes() const { return {static_cast<const std::uint8_t*>(data), size()}; }

  /// The table, or one problem of a batch.
  [[nodiscard]] MatrixView view(const std::string& type_name, std::size_t problem = 0) const {
    const Element type = element_named(type_name).value();
    if (sparse.row_starts != nullptr) return {data, type, shape[0], shape[1], 0, memory, sparse};
    const std::size_t axis = shape.size() == 3 ? 1 : 0;
    if (shape.size() != axis + 2 || shape.back() == 0 || (axis == 1 && size() == 0))
      throw InputError("the points are not a table");
    const std::size_t n = shape[axis];
    const std::size_t d = shape[axis + 1];
    const std::int64_t stride = n > 1 ? strides[axis] : static_cast<std::int64_t>(d);
    if ((d > 1 && n > 0 && strides[axis + 1] != 1) || std::cmp_less(stride, d))
      throw InputError("the points do not lie row by row; make a contiguous copy");
    return {static_cast<const std::byte*>(data) + static_cast<std::int64_t>(problem * size_of(type)) * strides[0],
            type,
            n,
            d,
            static_cast<std::size_t>(stride),
            memory};
  }
};

}  // namespace kmbench::python

// What the two GPU programs share: a thread per point in blocks of 320, and plain copies.
#pragma once

#include "impls/mohammadi/search.hpp"
#include "impls/support/cuda.hpp"
#include "kmbench/registry.hpp"
#include "library/core/cuda/device_arrays.cuh"

namespace kmbench::mohammadi {

inline constexpr unsigned block_threads = 320;

/// The arrays are in device memory.
using Launch = void (*)(const Points& points, std::uint32_t* neighbours, double* distances);

template <Launch launch>
class CudaSearch final : public Solver {
 public:
  CudaSearch(const NearestJob& job, NearestAnswer& answer)
      : job_(job), answer_(answer), points_(job.points.bytes()), neighbours_(job.points.n), distances_(job.points.n) {}

  void load() override {
    points_.upload(job_.points.data);
    cuda::synchronize();
  }

  void solve() override {
    launch({points_.get(), job_.points.type, job_.points.n, job_.points.d}, neighbours_.get(), distances_.get());
    cuda::check_launch("the search");
    cuda::synchronize();
  }

  void fetch() override {
    neighbours_.download(answer_.neighbours.data());
    distances_.download(answer_.distances.data());
  }

 private:
  const NearestJob& job_;
  NearestAnswer& answer_;
  cuda::Buffer<std::byte> points_;
  cuda::Buffer<std::uint32_t> neighbours_;
  cuda::Buffer<double> distances_;
};

inline Needs search_needs(const Shape& shape) {
  Needs all = all_pairs(shape);
  all.device_bytes = shape.point_bytes() + shape.neighbour_bytes();
  return all;
}

}  // namespace kmbench::mohammadi

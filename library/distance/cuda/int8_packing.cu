// Packs points and centres as int8.hpp describes. Half a warp takes a row, eight columns to a lane, and goes over it
// twice: once for its step, and once, from the cache, to round it.
#include "library/core/cuda/launch.cuh"
#include "library/distance/clamp.hpp"
#include "library/distance/cuda/int8_scorer.hpp"
#include "library/distance/filter.hpp"

namespace kmbench::engine::gpu {
namespace {

constexpr unsigned threads = 256;
constexpr unsigned row_lanes = 16;
constexpr unsigned rows_per_block = threads / row_lanes;

using Eight = Pack<float, 8>;
using Four = Pack<float, 4>;

/// A row's values, scaled, shifted and rounded to float32.
template <class T>
struct FramedRow {
  using Real = Converter<T>;

  const T* values;
  const Real* offsets;
  Real scale;
  unsigned d;

  __device__ FramedRow(const FramedRows& frame, std::size_t row)
      : values(static_cast<const T*>(frame.rows.data) + row * frame.rows.d),
        scale(static_cast<Real>(frame.scale)),
        d(static_cast<unsigned>(frame.rows.d)) {
    if constexpr (std::is_same_v<Real, double>) {
      offsets = frame.offsets;
    } else {
      offsets = frame.narrow_offsets;
    }
  }

  /// From a multiple of four. Columns past the row's end are zero.
  __device__ Four operator()(unsigned column) const {
    Pack<T, 4> raw{};
    if (d % 4 == 0) {
      if (column < d) raw = *reinterpret_cast<const Pack<T, 4>*>(values + column);
    } else {
      for (unsigned c = 0; c < 4; ++c) {
        if (column + c < d) raw.at[c] = values[column + c];
      }
    }
    const auto offset = *reinterpret_cast<const Pack<Real, 4>*>(offsets + column);
    Four framed;
    for (unsigned c = 0; c < 4; ++c)
      framed.at[c] = static_cast<float>(fma(static_cast<Real>(raw.at[c]), scale, -offset.at[c]));
    return framed;
  }
};

__device__ unsigned row_lane() { return threadIdx.x % row_lanes; }
__device__ unsigned own_half() { return 0xffffU << (lane() & row_lanes); }

template <class T, class Combine>
__device__ T across_row(T value, Combine combine) {
  for (unsigned apart = 1; apart < row_lanes; apart *= 2)
    value = combine(value, __shfl_xor_sync(own_half(), value, apart));
  return value;
}

/// This lane's eight columns of a chunk, rotated.
template <class Row>
__device__ Eight rotated(const Row& row, unsigned chunk) {
  const unsigned column = chunk * chunk_columns + 8 * row_lane();
  const Four halves[2] = {row(column), row(column + 4)};
  const auto negated = static_cast<unsigned>(int8::signs >> (column % int8::block_columns));
  Eight v;
  for (unsigned c = 0; c < 8; ++c) v.at[c] = halves[c / 4].at[c % 4] * ((negated >> c & 1) != 0 ? -0.125F : 0.125F);
#pragma unroll
  for (unsigned apart = 1; apart < 8; apart *= 2) {
#pragma unroll
    for (unsigned c = 0; c < 8; ++c) {
      if ((c & apart) != 0) continue;
      const float other = v.at[c + apart];
      v.at[c + apart] = v.at[c] - other;
      v.at[c] += other;
    }
  }
#pragma unroll
  for (unsigned apart = 1; apart < 8; apart *= 2) {
    const float sign = (lane() & apart) != 0 ? -1.0F : 1.0F;
    for (float& value : v.at) value = fmaf(sign, value, __shfl_xor_sync(own_half(), value, apart));
  }
  return v;
}

__device__ unsigned lowest_bytes(const unsigned* four) {
  return __byte_perm(__byte_perm(four[0], four[1], 0x40), __byte_perm(four[2], four[3], 0x40), 0x5410);
}

/// `step_for` takes the greatest magnitude and the sum of squares, and `store` a chunk and this lane's coarse and fine
/// bytes. The residual that is returned is in steps.
template <class Row, class StepFor, class Store>
__device__ int8::PointTerms pack_row(const Row& row, unsigned chunks, StepFor step_for, Store store) {
  const auto add = [](double a, double b) { return a + b; };
  float greatest = 0;
  double squares = 0;
#pragma unroll 2
  for (unsigned chunk = 0; chunk < chunks; ++chunk) {
    float part = 0;
    for (const float value : rotated(row, chunk).at) {
      greatest = fmaxf(greatest, fabsf(value));
      part = fmaf(value, value, part);
    }
    squares += part;
  }
  const auto norm = static_cast<float>(across_row(squares, add));
  const float step = step_for(across_row(greatest, [](float a, float b) { return fmaxf(a, b); }), norm);
  const float inverse = 1 / step;

  // Adding this rounds to a whole number, and leaves it in the lowest byte.
  constexpr float rounder = 0x1.8p23F;
  double residual = 0;
  for (unsigned chunk = 0; chunk < chunks; ++chunk) {
    const Eight v = rotated(row, chunk);
    unsigned coarse[8];
    unsigned fine[8];
    float part = 0;
    for (unsigned c = 0; c < 8; ++c) {
      const float shifted = fmaf(v.at[c], inverse, rounder);
      const float left = fmaf(v.at[c], inverse, rounder - shifted);
      coarse[c] = __float_as_uint(shifted);
      fine[c] = __float_as_uint(fmaf(left, fine_steps, rounder));
      part = fmaf(left, left, part);
    }
    residual += part;
    store(chunk, uint2{lowest_bytes(coarse), lowest_bytes(coarse + 4)},
          uint2{lowest_bytes(fine), lowest_bytes(fine + 4)});
  }
  return {step, sqrtf(static_cast<float>(across_row(residual, add))), norm};
}

/// A block adds up a share of one group's rows, for some of the columns.
__global__ void sample_kernel(const Points points, const int8::OffsetSample sample, double* totals) {
  const std::size_t column = cuda::thread_index();
  if (column >= points.d) return;
  const double total = cuda::visit(points, [&](const auto* x) {
    double sum = 0;
#pragma unroll 8
    for (unsigned member = blockIdx.z; member < sample.members; member += gridDim.z)
      sum += static_cast<double>(x[sample.row(blockIdx.y, member, points.n) * points.d + column]);
    return sum;
  });
  totals[(column * gridDim.z + blockIdx.z) * int8::OffsetSample::groups + blockIdx.y] = total / sample.members;
}

/// A warp for each column, and a lane for each group.
__global__ void offsets_kernel(const __grid_constant__ FramedRows frame, const double* totals, unsigned shares) {
  static_assert(int8::OffsetSample::groups == 32);
  const std::size_t column = cuda::thread_index() / 32;
  if (column >= frame.rows.d) return;
  double total = 0;
  for (unsigned share = 0; share < shares; ++share) total += totals[(column * shares + share) * 32 + lane()];
  unsigned rank = 0;
  for (unsigned other = 0; other < 32; ++other) {
    const double theirs = __shfl_sync(all_lanes, total, other);
    rank += theirs < total || (theirs == total && other < lane()) ? 1 : 0;
  }
  if (rank != 16) return;
  const double offset = fmin(fmax(total * frame.scale, -0x1p40), 0x1p40);
  frame.narrow_offsets[column] = static_cast<float>(offset);
  frame.offsets[column] = frame.rows.type == Element::float64 ? offset : static_cast<float>(offset);
}

template <class T>
__global__ void pack_points_kernel(const __grid_constant__ FramedRows frame, const PackedPoints packed) {
  const std::size_t row = cuda::thread_index() / row_lanes;
  if (row >= frame.rows.n) return;
  int8::PointTerms terms = pack_row(
      FramedRow<T>(frame, row), packed.chunks, [](float greatest, float) { return int8::Bound::point_step(greatest); },
      [&](unsigned chunk, uint2 coarse, uint2 fine) {
        const std::size_t at = (row * packed.chunks + chunk) * row_lanes + row_lane();
        reinterpret_cast<uint2*>(packed.values)[at] = coarse;
        if (packed.fine != nullptr) reinterpret_cast<uint2*>(packed.fine)[at] = fine;
      });
  terms.residual *= terms.step;
  if (row_lane() == 0) packed.terms[row] = terms;
}

/// This lane's eight bytes of a centre's chunk.
__device__ uint2& bytes_of(std::int8_t* table, unsigned chunks, unsigned j, unsigned chunk) {
  return reinterpret_cast<uint2*>(table + unit_at(chunks, j, chunk, row_lane() / 2))[row_lane() % 2];
}

__device__ void pad(const PackedCentres& table, unsigned chunks, unsigned j) {
  for (unsigned chunk = 0; chunk < chunks; ++chunk) bytes_of(table.values, chunks, j, chunk) = {0, 0};
  if (row_lane() == 0) table.terms[j] = {};
}

template <bool IsClamped = false, class Row>
__device__ void pack_centre(const Row& row, unsigned chunks, unsigned j, const PackedCentres& packed) {
  int8::Bound* bound = packed.bound;
  const int8::Bound constants{bound->norm_steps, 0};
  const int8::PointTerms terms = pack_row(
      row, chunks, [&](float greatest, float squares) { return constants.centre_step(greatest, squares); },
      [&](unsigned chunk, uint2 coarse, uint2 fine) {
        bytes_of(packed.values, chunks, j, chunk) = coarse;
        if (packed.fine != nullptr) bytes_of(packed.fine, chunks, j, chunk) = fine;
      });
  if (row_lane() != 0) return;
  packed.terms[j] = {terms.step, (1 - int8::gamma) * terms.squares};
  const float residual = IsClamped || terms.is_in_range() ? terms.residual : INFINITY;
  if (residual > __ldcg(&bound->residual_steps))
    atomicMax(reinterpret_cast<int*>(&bound->residual_steps), __float_as_int(residual));
}

__global__ void pack_centres_kernel(const __grid_constant__ FramedRows frame, unsigned chunks, const float* moves,
                                    const PackedCentres packed) {
  wait_for_earlier_kernels();
  const auto j = static_cast<unsigned>(cuda::thread_index() / row_lanes);
  if (moves != nullptr && (j >= frame.rows.n || moves[j] == 0)) return;
  if (j >= frame.rows.n) return pad(packed, chunks, j);
  pack_centre(FramedRow<double>(frame, j), chunks, j, packed);
}

template <class T>
__global__ void pack_table_kernel(const __grid_constant__ FramedRows frame, unsigned chunks, const int8::Scatter order,
                                  const PackedCentres packed) {
  const auto j = static_cast<unsigned>(cuda::thread_index() / row_lanes);
  if (j >= frame.rows.n) return pad(packed, chunks, j);
  const auto clamped = [row = FramedRow<T>(frame, order.row(j))](unsigned column) {
    Four values = row(column);
    for (float& value : values.at) value = fminf(fmaxf(value, -clamp::limit), clamp::limit);
    return values;
  };
  pack_centre<true>(clamped, chunks, j, packed);
}

__global__ void choose_kernel(const PackedCentres from, unsigned chunks, const unsigned* chosen, const unsigned* count,
                              const PackedCentres to) {
  wait_for_earlier_kernels();
  const auto place = static_cast<unsigned>(cuda::thread_index() / row_lanes);
  if (place / tile_centres >= cuda::blocks_for(*count, tile_centres)) return;
  if (place >= *count) return pad(to, chunks, place);
  const unsigned j = chosen[place];
  for (unsigned chunk = 0; chunk < chunks; ++chunk)
    bytes_of(to.values, chunks, place, chunk) = bytes_of(from.values, chunks, j, chunk);
  if (row_lane() == 0) to.terms[place] = from.terms[j];
}

unsigned blocks_for_table(const PackedCentres& table) { return table.tiles * (tile_centres / rows_per_block); }

}  // namespace

void queue_offsets(Gpu& gpu, const FramedRows& frame, const Points& sample) {
  const auto members = int8::OffsetSample::of_points(sample.n);
  const unsigned strips = cuda::blocks_for(sample.d, 128);
  const dim3 grid(strips, int8::OffsetSample::groups, std::clamp(64 / strips, 1U, (members.members + 15) / 16));
  const cuda::Array<double> totals(gpu, sample.d * grid.y * grid.z);
  sample_kernel<<<grid, 128, 0, gpu.stream()>>>(sample, members, totals.get());
  offsets_kernel<<<cuda::blocks_for(32 * sample.d, threads), threads, 0, gpu.stream()>>>(frame, totals.get(), grid.z);
}

void queue_pack_points(Gpu& gpu, const FramedRows& points, const PackedPoints& packed) {
  points.rows.visit([&]<class T>(const T*) {
    pack_points_kernel<T>
        <<<cuda::blocks_for(points.rows.n, rows_per_block), threads, 0, gpu.stream()>>>(points, packed);
  });
}

void queue_pack_centres(Gpu& gpu, const FramedRows& centres, const float* moves, const PackedCentres& packed) {
  launch_early(gpu, pack_centres_kernel, blocks_for_table(packed), threads, 0, centres, chunks_for(centres.rows.d),
               moves, packed);
}

void queue_pack_table(Gpu& gpu, const FramedRows& rows, const int8::Scatter& order, const PackedCentres& packed) {
  // The products that follow may be built otherwise, so this file answers for the rest.
  static_cast<void>(gpu.launches_early(reinterpret_cast<const void*>(pack_centres_kernel)));
  rows.rows.visit([&]<class T>(const T*) {
    pack_table_kernel<T>
        <<<blocks_for_table(packed), threads, 0, gpu.stream()>>>(rows, chunks_for(rows.rows.d), order, packed);
  });
}

void queue_choose_centres(Gpu& gpu, const PackedCentres& from, unsigned chunks, const unsigned* chosen,
                          const unsigned* count, const PackedCentres& to) {
  launch_early(gpu, choose_kernel, blocks_for_table(to), threads, 0, from, chunks, chosen, count, to);
}

}  // namespace kmbench::engine::gpu

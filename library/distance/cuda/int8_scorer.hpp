// The GPU's int8 scorer: its packed rows, and the products that return candidates. int8.hpp has the bound.
// Every pointer is to device memory, and every function only queues its work.
#pragma once

#include "kmbench/points.hpp"
#include "library/core/cuda/gpu.hpp"
#include "library/distance/nominees.hpp"

namespace kmbench::engine::gpu {

using cuda::Gpu;

/// A product takes the centres a tile at a time, and the columns a chunk at a time.
inline constexpr unsigned tile_centres = 128;
inline constexpr unsigned chunk_columns = 128;
inline constexpr unsigned stage_bytes = tile_centres * chunk_columns;

/// With no more tiles than this, a point's nearest centres would often share a class of 32, so the ranking is finer.
inline constexpr unsigned few_tiles = 4;

inline unsigned chunks_for(std::size_t d) { return cuda::blocks_for(d, chunk_columns); }
inline std::size_t packed_width(std::size_t d) { return std::size_t{chunks_for(d)} * chunk_columns; }

/// Rows, and how to scale and shift them. The offsets are padded with zeros to whole chunks.
struct FramedRows {
  Points rows;
  double scale;
  double* offsets;        ///< for float64 rows
  float* narrow_offsets;  ///< for all others, which are converted in float32
};

/// What rounding to int8 leaves over is kept as a second int8, in units of a step over this. Rechecks read the two,
/// which is half of a float32 row and needs no conversion.
inline constexpr int fine_steps = 254;

struct PackedPoints {
  std::int8_t* values;  ///< [point][chunk][column]
  std::int8_t* fine;    ///< in the same order; null where it would take too much memory
  int8::PointTerms* terms;
  unsigned chunks;
};

/// Padded to whole tiles.
struct PackedCentres {
  std::int8_t* values;  ///< [tile][chunk], and then as `swizzled` says
  std::int8_t* fine;    ///< in the same order; null in a table that is only for products
  int8::CentreTerms* terms;
  unsigned tiles;
  int8::Bound* bound;  ///< packing raises its `residual_steps`, to infinity for a row that is out of range
};

/// Allocates a table for so many rows of d columns.
inline PackedCentres allocate_table(Gpu& gpu, cuda::Arrays& arrays, std::size_t rows, std::size_t d, bool fine) {
  const unsigned tiles = cuda::blocks_for(rows, tile_centres);
  const std::size_t bytes = std::size_t{tiles} * chunks_for(d) * stage_bytes;
  const PackedCentres table{arrays.add<std::int8_t>(bytes), fine ? arrays.add<std::int8_t>(bytes) : nullptr,
                            arrays.add<int8::CentreTerms>(std::size_t{tiles} * tile_centres), tiles,
                            arrays.add<int8::Bound>(1)};
  const int8::Bound bound = int8::Bound::for_columns(d);
  cuda::check(cudaMemcpyAsync(table.bound, &bound, sizeof bound, cudaMemcpyHostToDevice, gpu.stream()),
              "copy to the GPU");
  return table;
}

/// Where the 16 bytes from column 16 `unit` of a row lie in a stage. Hopper's tensor cores read this order, and in it
/// eight rows' units fall in different banks of shared memory.
KMBENCH_HOST_DEVICE inline unsigned swizzled(unsigned row, unsigned unit) {
  return row * chunk_columns + (unit ^ (row % 8)) * 16;
}

/// Where that unit of a centre's chunk lies in its table.
KMBENCH_HOST_DEVICE inline std::size_t unit_at(unsigned chunks, unsigned j, unsigned chunk, unsigned unit) {
  return (std::size_t{j / tile_centres} * chunks + chunk) * stage_bytes + swizzled(j % tile_centres, unit);
}

/// The offsets of the frame's rows, from a sample that lies where they do.
void queue_offsets(Gpu& gpu, const FramedRows& frame, const Points& sample);

/// A table's frame, and the memory of its offsets.
class Frame : public FramedRows {
 public:
  Frame(Gpu& gpu, const Points& table, const Points& sample, double row_scale)
      : FramedRows{table, row_scale, nullptr, nullptr}, memory_(gpu, packed_width(table.d) * 3 / 2) {
    memory_.zero();
    offsets = memory_.get();
    narrow_offsets = reinterpret_cast<float*>(offsets + packed_width(table.d));
    queue_offsets(gpu, *this, sample);
  }

  /// Other rows, in the same frame.
  [[nodiscard]] FramedRows around(const double* values, std::size_t count) const {
    return {{values, Element::float64, count, rows.d}, scale, offsets, narrow_offsets};
  }

 private:
  cuda::Array<double> memory_;
};

void queue_pack_points(Gpu& gpu, const FramedRows& points, const PackedPoints& packed);
/// With `moves`, only a centre that moved is packed.
void queue_pack_centres(Gpu& gpu, const FramedRows& centres, const float* moves, const PackedCentres& packed);

/// The same for rows of any type, in a scattered order, as a table that is only for products. It clamps far values, as
/// clamp.hpp says.
void queue_pack_table(Gpu& gpu, const FramedRows& rows, const int8::Scatter& order, const PackedCentres& packed);

/// Makes a table of some of another's centres. Their count is on the card too.
void queue_choose_centres(Gpu& gpu, const PackedCentres& from, unsigned chunks, const unsigned* chosen,
                          const unsigned* count, const PackedCentres& to);

/// Some of the points. A list's length stays on the card, so that the host need not wait for it.
struct RowList {
  const unsigned* rows;    ///< null for all the points
  const unsigned* length;  ///< of `rows`; null if that is `most`
  unsigned most;           ///< no more are taken
  unsigned skipped = 0;    ///< entries at the start of the list

  [[nodiscard]] KMBENCH_HOST_DEVICE unsigned size() const {
    return length == nullptr ? most : std::min(most, *length - std::min(*length, skipped));
  }
  [[nodiscard]] KMBENCH_HOST_DEVICE unsigned operator[](unsigned place) const {
    return rows != nullptr ? rows[skipped + place] : place;
  }
};

/// Some points against a table of centres.
struct Product {
  PackedPoints points{};
  PackedCentres centres{};
  int8::Keys keys;
  RowList list{};
  const unsigned* centre_count = nullptr;  ///< on the card, if only so many of the table are in use
};

/// A verdict on a point is its nearest centre, or this.
inline constexpr unsigned several_candidates = 0xffffffff;

/// For each point: keys of some of its nearest centres, and its limits. All are on distances.
struct Shortlists {
  int8::Key* keys;       ///< by row; each run of four has its least bounds first
  int8::Limits* limits;  ///< by row
  unsigned* verdicts;    ///< by place in the product; may be null
};

/// For each point, by its place in the product: a bit for each centre that may be within its upper limit.
struct Candidates {
  const int8::Limits* limits;  ///< by row
  unsigned* words;             ///< [place][tile][4]

  KMBENCH_HOST_DEVICE static unsigned centre(unsigned word, unsigned bit) {
    return word / 4 * tile_centres + bit / 2 * 8 + word % 4 * 2 + bit % 2;
  }
};

/// What nominees.hpp describes, for the rows that count. The points' own terms are not read.
struct Nominees {
  const int8::RoundedRow* rows;
  int8::NearestTwo* nearest;  ///< by place in the product
  std::uint32_t* lists;       ///< by row; may be null
};

/// Where such a product's table has a centre, so that one lane gets all of a class.
KMBENCH_HOST_DEVICE inline unsigned nominating_place(unsigned j) {
  return j / tile_centres * tile_centres + j % int8::class_size / 2 * 8 + j % tile_centres / int8::class_size * 2 +
         j % 2;
}

/// One kind of tensor-core instruction. All kinds give the same results.
struct Int8Scorer {
  void (*shortlists)(Gpu&, const Product&, const Shortlists&);
  void (*candidates)(Gpu&, const Product&, const Candidates&);
  void (*nominees)(Gpu&, const Product&, const Nominees&);
};

/// `mma.sync`, for every supported card.
Int8Scorer mma_scorer();
/// `wgmma`, for the cards that pass the test below: those of compute capability 9.0. It is built for them whatever the
/// other kernels are built for, so it must not be the first that a context gives to `launch_early`.
Int8Scorer wgmma_scorer();
bool has_wgmma_code();

inline Int8Scorer fastest_scorer() { return has_wgmma_code() ? wgmma_scorer() : mma_scorer(); }

}  // namespace kmbench::engine::gpu

// What becomes of the int8 products, while they are still in registers.
//
// Both kinds of instruction leave a warp's 16 points by 128 centres in the same places. Lane 4 g + t holds points g and
// g + 8, and centres 8 i + 2 t and the next, for i below 16: product 4 i + 2 (which point) + (which centre).
#pragma once

#include "library/distance/cuda/shortlist.cuh"

namespace kmbench::engine::gpu {

using TileProducts = int[64];

/// What one block of a product does. Where there are too few points to fill the card, blocks may share out the tiles.
struct Work {
  const Product& product;
  unsigned count;
  unsigned first;  ///< of its points; it goes on in steps of `stride`
  unsigned stride;
  unsigned first_tile;
  unsigned end_tile;

  __device__ Work(const Product& of, unsigned block_points, bool shares_tiles) : product(of), count(of.list.size()) {
    const unsigned needed = max(cuda::blocks_for(count, block_points), 1U);
    const unsigned tiles =
        of.centre_count != nullptr ? cuda::blocks_for(*of.centre_count, tile_centres) : of.centres.tiles;
    const unsigned shares = shares_tiles ? min(max(gridDim.x / needed, 1U), tiles) : 1;
    first = blockIdx.x / shares * block_points;
    stride = gridDim.x * block_points;
    first_tile = tiles * (blockIdx.x % shares) / shares;
    end_tile = tiles * (blockIdx.x % shares + 1) / shares;
  }

  /// Places past the end repeat the last point.
  [[nodiscard]] __device__ unsigned row(unsigned place) const { return product.list[min(place, count - 1)]; }
};

/// Calls visit(i, point, centre, lower bound) for each of a lane's products. `terms` are the tile's.
template <class Visit>
__device__ __forceinline__ void for_each_bound(const TileProducts& products, const int8::PointBound (&points)[2],
                                               const int8::CentreTerms* terms, Visit visit) {
#pragma unroll
  for (unsigned i = 0; i < 16; ++i) {
    const auto pair = reinterpret_cast<const Pack<int8::CentreTerms, 2>*>(terms)[4 * i + lane() % 4];
#pragma unroll
    for (unsigned e = 0; e < 4; ++e) visit(i, e / 2, e % 2, points[e / 2].lower(products[4 * i + e], pair.at[e % 2]));
  }
}

/// Keeps each lane's four least keys for a point. Sorting all of them would cost more than the product, so a lane's 32
/// centres of a tile are cut into classes. Only the best of a class may join the list, and its second bounds the rest.
template <unsigned Classes>
struct Shortlisting {
  using Output = Shortlists;
  static constexpr bool shares_tiles = false;

  int8::PointBound points[2];
  int8::Key lists[2][4];
  int8::Key rests[2];

  /// `place` is that of the warp's first point.
  __device__ void begin(const Work& work, const Output&, unsigned place) {
    for (unsigned p = 0; p < 2; ++p) {
      points[p] = work.product.centres.bound->of(work.product.points.terms[work.row(place + lane() / 4 + 8 * p)]);
      for (int8::Key& key : lists[p]) key = int8::no_key;
      rests[p] = int8::no_key;
    }
  }

  __device__ __forceinline__ void take(const Work& work, const Output&, unsigned, unsigned tile, TileProducts& products,
                                       const int8::CentreTerms* terms) {
    // The keys take the products' own registers.
    for_each_bound(products, points, terms, [&](unsigned i, unsigned p, unsigned e, float lower) {
      products[4 * i + 2 * p + e] = work.product.keys.make(lower, 8 * i + e);
    });
    const auto first = static_cast<int8::Key>(tile * tile_centres + lane() % 4 * 2);
#pragma unroll
    for (unsigned at = 0; at < 2 * Classes; ++at) {
      const unsigned p = at / Classes;
      const auto own = [&](unsigned m) {
        return products[(m + at % Classes) / 2 * 4 + 2 * p + (m + at % Classes) % 2];
      };
      int8::Key best = min(own(0), own(Classes));
#pragma unroll
      for (unsigned m = 2 * Classes; m < 32; m += 2 * Classes) best = __vimin3_s32(best, own(m), own(m + Classes));
      // Keys differ, so key - best - 1 wraps round for the best alone.
      const unsigned less = ~static_cast<unsigned>(best);
      unsigned gap = static_cast<unsigned>(own(0)) + less;
#pragma unroll
      for (unsigned m = Classes; m < 32; m += Classes) gap = __viaddmin_u32(static_cast<unsigned>(own(m)), less, gap);
      int8::Key key = best | first;
      for (int8::Key& held : lists[p]) {
        const int8::Key least = min(held, key);
        key = max(held, key);
        held = least;
      }
      rests[p] = __vimin3_s32(rests[p], key, static_cast<int8::Key>(gap - less));
    }
  }

  __device__ void end(const Work& work, const Output& out, unsigned place) const {
    const int8::Keys keys = work.product.keys;
    const int8::Key best[2] = {least_of_four(lists[0][0]), least_of_four(lists[1][0])};
    const int8::CentreTerms* terms = work.product.centres.terms;
    const int8::CentreTerms nearest[2] = {terms[keys.index(best[0])], terms[keys.index(best[1])]};
    const unsigned places[2] = {place + lane() / 4, place + lane() / 4 + 8};
    const unsigned rows[2] = {work.row(places[0]), work.row(places[1])};
    for (unsigned p = 0; p < 2; ++p) {
      Quarter list;
      for (unsigned at = 0; at < 4; ++at) list.at[at] = int8::to_distance(keys, lists[p][at], keys.index(lists[p][at]));
      const int8::Limits limits{points[p].upper_distance(keys.ceiling(best[p]), nearest[p]),
                                int8::root_below(keys.floor(least_of_four(rests[p])))};
      const unsigned verdict = verdict_on(keys, list, limits.upper);
      if (places[p] >= work.count) continue;
      quarter_of(out.keys, rows[p]) = list;
      if (lane() % 4 != 0) continue;
      out.limits[rows[p]] = limits;
      if (out.verdicts != nullptr) out.verdicts[places[p]] = limits.rest > limits.upper ? verdict : several_candidates;
    }
  }
};

inline bool wants_small_classes(const Product& product) { return product.centres.tiles <= few_tiles; }

/// Marks every centre whose lower bound is within a point's upper limit.
struct Marking {
  using Output = Candidates;
  static constexpr bool shares_tiles = true;

  int8::PointBound points[2];  ///< less a little more than the limit, so that a marked centre's bound is negative

  __device__ void begin(const Work& work, const Output& out, unsigned place) {
    for (unsigned p = 0; p < 2; ++p) {
      const std::size_t row = work.row(place + lane() / 4 + 8 * p);
      points[p] = work.product.centres.bound->of(work.product.points.terms[row]);
      const float limit = int8::square_above(out.limits[row].upper);
      points[p].constant -= limit + 0x1p-21F * (limit + fabsf(points[p].constant)) + int8::tiny;
    }
  }

  __device__ __forceinline__ void take(const Work& work, const Output& out, unsigned place, unsigned tile,
                                       const TileProducts& products, const int8::CentreTerms* terms) const {
    unsigned words[2] = {};
    for_each_bound(products, points, terms, [&](unsigned /*i*/, unsigned p, unsigned /*e*/, float beyond) {
      words[p] = __funnelshift_l(__float_as_uint(beyond), words[p], 1);
    });
    for (unsigned p = 0; p < 2; ++p) {
      const std::size_t own = place + lane() / 4 + 8 * p;
      if (own < work.count) out.words[(own * work.product.centres.tiles + tile) * 4 + lane() % 4] = __brev(words[p]);
    }
  }

  __device__ void end(const Work&, const Output&, unsigned) const {}
};

}  // namespace kmbench::engine::gpu

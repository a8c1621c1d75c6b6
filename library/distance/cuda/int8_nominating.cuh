// nominees.hpp for the products of int8_ranking.cuh. A lane's 32 centres of a tile are a class, and it keeps one of a
// point's four lists.
#pragma once

#include "library/distance/cuda/int8_ranking.cuh"

namespace kmbench::engine::gpu {

template <bool Lists>
struct Nominating {
  using Output = Nominees;
  static constexpr bool shares_tiles = false;
  static constexpr unsigned length = Lists ? int8::list_length / int8::list_parts : 2;

  int8::RoundedRow rows[2];
  int8::Key keys[2][length];
  unsigned tiles[2][length];

  __device__ void begin(const Work& work, const Output& out, unsigned place) {
    for (unsigned p = 0; p < 2; ++p) {
      rows[p] = out.rows[work.row(place + lane() / 4 + 8 * p)];
      for (unsigned at = 0; at < length; ++at) {
        keys[p][at] = int8::no_key;
        tiles[p][at] = 0;
      }
    }
  }

  __device__ __forceinline__ void enter(unsigned p, int8::Key key, unsigned tile) {
#pragma unroll
    for (unsigned at = length - 1; at > 0; --at) {
      tiles[p][at] = key < keys[p][at - 1] ? tiles[p][at - 1] : (key < keys[p][at] ? tile : tiles[p][at]);
      keys[p][at] = max(keys[p][at - 1], min(key, keys[p][at]));
    }
    tiles[p][0] = key < keys[p][0] ? tile : tiles[p][0];
    keys[p][0] = min(key, keys[p][0]);
  }

  __device__ __forceinline__ void take(const Work&, const Output&, unsigned, unsigned tile, TileProducts& products,
                                       const int8::CentreTerms* terms) {
    int8::Key best[2] = {INT_MAX, INT_MAX};
#pragma unroll
    for (unsigned i = 0; i < 16; ++i) {
      const auto pair = reinterpret_cast<const Pack<int8::CentreTerms, 2>*>(terms)[4 * i + lane() % 4];
      int* own = products + 4 * i;
#pragma unroll
      for (unsigned e = 0; e < 4; ++e) own[e] = rows[e / 2].key(own[e], pair.at[e % 2], 2 * i + e % 2);
      for (unsigned p = 0; p < 2; ++p) best[p] = __vimin3_s32(best[p], own[2 * p], own[2 * p + 1]);
    }
#pragma unroll
    for (unsigned p = 0; p < 2; ++p) {
      enter(p, best[p], tile);
      if constexpr (!Lists) {
        // Keys differ, so key - best - 1 wraps round for the best alone.
        const unsigned less = ~static_cast<unsigned>(best[p]);
        unsigned gap = UINT_MAX;
#pragma unroll
        for (unsigned m = 0; m < 32; ++m)
          gap = __viaddmin_u32(static_cast<unsigned>(products[m / 2 * 4 + 2 * p + m % 2]), less, gap);
        enter(p, static_cast<int8::Key>(gap - less), tile);
      }
    }
  }

  __device__ void end(const Work& work, const Output& out, unsigned place) const {
    for (unsigned p = 0; p < 2; ++p) {
      int8::NearestTwo nearest;
      Pack<unsigned, length> list;
      for (unsigned at = 0; at < length; ++at) {
        const auto nominee = int8::Nominee::in_class(keys[p][at], tiles[p][at] * int8::list_parts + lane() % 4);
        if (at < 2) nearest.enter(nominee);
        list.at[at] = nominee.centre();
      }
      nearest = nearest_among(nearest, all_lanes, 4);
      const unsigned own = place + lane() / 4 + 8 * p;
      if (own >= work.count || out.rows[work.row(own)].multiplier == 0) continue;
      if (Lists)
        reinterpret_cast<Pack<unsigned, length>*>(out.lists)[4 * std::size_t{work.row(own)} + lane() % 4] = list;
      if (lane() % 4 == 0) out.nearest[own] = nearest;
    }
  }
};

}  // namespace kmbench::engine::gpu

#include "library/distance/int8_products.hpp"

#include <hwy/targets.h>

#include <algorithm>
#include <array>
#include <cstring>

#ifdef __x86_64__
#include <cpuid.h>
#include <immintrin.h>
#include <sys/syscall.h>
#include <unistd.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#include <sys/auxv.h>
#endif

namespace kmbench::engine::cpu {
namespace {

constexpr std::size_t columns = int8::block_columns;
/// Of four columns of a panel.
constexpr std::size_t quad_bytes = 4 * panel_points;

/// Compilers turn the inner loop into 16-bit multiplications and additions, on any vector unit.
void multiply_portably(const Operands& in, std::int32_t* products) {
  std::fill_n(products, group_centres * panel_points, 0);
  std::array<std::int16_t, block_bytes> points{};
  std::array<std::int16_t, columns> centre{};
  for (std::size_t block = 0; block < in.blocks; ++block) {
    const std::int8_t* panel = in.panel + block * block_bytes;
    for (std::size_t p = 0; p < panel_points; ++p) {
      for (std::size_t c = 0; c < columns; c += 4)
        std::copy_n(panel + c / 4 * quad_bytes + 4 * p, 4, &points[p * columns + c]);
    }
    for (std::size_t j = 0; j < group_centres; ++j) {
      std::copy_n(in.group + block * block_bytes + j * columns, columns, centre.begin());
      for (std::size_t p = 0; p < panel_points; ++p) {
        std::int32_t sum = 0;
#pragma GCC unroll 8
        for (std::size_t c = 0; c < columns; ++c) sum += centre[c] * points[p * columns + c];
        products[j * panel_points + p] += sum;
      }
    }
  }
}

#ifdef __x86_64__
// NOLINTBEGIN(*-avoid-c-arrays): std::array drops a vector type's attributes

std::int32_t four_values(const Operands& in, std::size_t block, std::size_t j, std::size_t c) {
  std::int32_t word = 0;
  std::memcpy(&word, in.group + block * block_bytes + j * columns + c, sizeof word);
  return word;
}

/// Multiplies unsigned bytes by signed ones, and adds each pair to a 16-bit sum. As intrinsics, GCC spills the sums.
[[gnu::target("avx2")]] inline void add_pairs(__m256i& sums, __m256i unsigned_bytes, __m256i signed_bytes) {
  asm("vpaddw %1, %0, %0" : "+x"(sums) : "x"(_mm256_maddubs_epi16(unsigned_bytes, signed_bytes)));
}

/// The centres get 128 added, to be unsigned, and the sums start from what that adds, negated. They may wrap on the
/// way, but a block's true sum fits (see Coarse), and only then is it widened.
[[gnu::target("avx2")]] void multiply_by_avx2(const Operands& in, std::int32_t* products) {
  constexpr std::size_t quads = columns / 4;
  constexpr std::size_t vectors = quad_bytes / sizeof(__m256i);
  const __m256i raise = _mm256_set1_epi8(-128);
  for (std::size_t block = 0; block < in.blocks; ++block) {
    const auto* group = reinterpret_cast<const __m256i*>(in.group + block * block_bytes);
    const auto* panel = reinterpret_cast<const __m256i*>(in.panel + block * block_bytes);
    alignas(32) std::array<std::int32_t, group_centres * quads> raised;  // NOLINT(*-member-init)
    __m256i added[vectors] = {};
#pragma GCC unroll 1
    for (std::size_t at = 0; at < quads * vectors; at += vectors) {
#pragma GCC unroll 4
      for (std::size_t v = 0; v < vectors; ++v) {
        reinterpret_cast<__m256i*>(raised.data())[at + v] = _mm256_xor_si256(_mm256_loadu_si256(group + at + v), raise);
        add_pairs(added[v], raise, panel[at + v]);
      }
    }
    for (std::size_t j = 0; j < group_centres; j += 2) {
      __m256i sums[2 * vectors];
#pragma GCC unroll 8
      for (std::size_t at = 0; at < 2 * vectors; ++at)
        sums[at] = _mm256_sub_epi16(_mm256_setzero_si256(), added[at % vectors]);
#pragma GCC unroll 1
      for (std::size_t quad = 0; quad < quads; ++quad) {
        const __m256i first = _mm256_set1_epi32(raised[j * quads + quad]);
        const __m256i second = _mm256_set1_epi32(raised[(j + 1) * quads + quad]);
#pragma GCC unroll 4
        for (std::size_t v = 0; v < vectors; ++v) {
          add_pairs(sums[v], first, panel[quad * vectors + v]);
          add_pairs(sums[vectors + v], second, panel[quad * vectors + v]);
        }
      }
      auto* totals = reinterpret_cast<__m256i*>(products + j * panel_points);
#pragma GCC unroll 8
      for (std::size_t at = 0; at < 2 * vectors; ++at) {
        const __m256i wide = _mm256_madd_epi16(sums[at], _mm256_set1_epi16(1));
        totals[at] = block == 0 ? wide : _mm256_add_epi32(totals[at], wide);
      }
    }
  }
}

/// Here the points are the unsigned side. They come with 128 added, and the sums start from what that adds, negated.
[[gnu::target("avx512f,avx512vnni")]] void multiply_by_vnni(const Operands& in, std::int32_t* products) {
  constexpr std::size_t rows = 8;
  for (std::size_t first = 0; first < group_centres; first += rows) {
    __m512i sums[2 * rows];
#pragma GCC unroll 16
    for (std::size_t at = 0; at < 2 * rows; ++at) sums[at] = _mm512_set1_epi32(-128 * in.sums[first + at / 2]);
    for (std::size_t quad = 0; quad < in.blocks * (columns / 4); ++quad) {
      const std::int8_t* panel = in.panel + quad * quad_bytes;
      const __m512i points[2] = {_mm512_load_si512(panel), _mm512_load_si512(panel + 64)};
#pragma GCC unroll 16
      for (std::size_t at = 0; at < 2 * rows; ++at) {
        const __m512i centre =
            _mm512_set1_epi32(four_values(in, 4 * quad / columns, first + at / 2, 4 * quad % columns));
        // As an intrinsic, GCC copies every sum to another register and back.
        asm("vpdpbusd %2, %1, %0" : "+v"(sums[at]) : "v"(points[at % 2]), "v"(centre));
      }
    }
#pragma GCC unroll 16
    for (std::size_t at = 0; at < 2 * rows; ++at)
      _mm512_storeu_si512(products + first * panel_points + 16 * at, sums[at]);
  }
}

// NOLINTEND(*-avoid-c-arrays)

/// The tile instructions do not tell the compiler which memory they use.
void fence_compiler(const void* memory) { asm volatile("" ::"r"(memory) : "memory"); }

/// Every tile is 16 rows of 64 bytes.
[[gnu::target("amx-tile")]] void configure_tiles() {
  alignas(64) std::array<std::uint8_t, 64> shapes{1};
  for (std::size_t tile = 0; tile < 8; ++tile) {
    shapes[16 + 2 * tile] = 64;
    shapes[48 + tile] = 16;
  }
  fence_compiler(shapes.data());
  _tile_loadconfig(shapes.data());
  fence_compiler(shapes.data());
}

[[gnu::target("amx-tile")]] void release_tiles() { _tile_release(); }

/// Tiles 0 to 3 hold the sums, 4 and 5 the centres, and 6 and 7 the points.
[[gnu::target("amx-tile,amx-int8")]] void multiply_by_amx(const Operands& in, std::int32_t* products) {
  fence_compiler(products);
  _tile_zero(0);
  _tile_zero(1);
  _tile_zero(2);
  _tile_zero(3);
  for (std::size_t at = 0; at < in.blocks * block_bytes; at += block_bytes) {
    _tile_loadd(4, in.group + at, columns);
    _tile_loadd(6, in.panel + at, quad_bytes);
    _tile_dpbssd(0, 4, 6);
    _tile_loadd(7, in.panel + at + 64, quad_bytes);
    _tile_dpbssd(1, 4, 7);
    _tile_loadd(5, in.group + at + 16 * columns, columns);
    _tile_dpbssd(2, 5, 6);
    _tile_dpbssd(3, 5, 7);
    // A tile cannot be loaded until its last use has ended, so the load must find its lines near.
    for (std::size_t line = 0; line < block_bytes; line += 64) __builtin_prefetch(in.panel + at + panel_lead + line);
  }
  constexpr std::size_t pitch = panel_points * sizeof(std::int32_t);
  _tile_stored(0, products, pitch);
  _tile_stored(1, products + 16, pitch);
  _tile_stored(2, products + 16 * panel_points, pitch);
  _tile_stored(3, products + 16 * panel_points + 16, pitch);
  fence_compiler(products);
}

/// Linux lets a process use the tiles once it has asked.
bool may_use_amx() {
  constexpr unsigned tile_and_int8 = 3U << 24;
  constexpr int request_permission = 0x1023;
  constexpr int tile_data = 18;
  unsigned features = 0;
  unsigned unused = 0;
  return __get_cpuid_count(7, 0, &unused, &unused, &unused, &features) != 0 &&
         (features & tile_and_int8) == tile_and_int8 && syscall(SYS_arch_prctl, request_permission, tile_data) == 0;
}
#elif defined(__aarch64__)
// NOLINTBEGIN(*-avoid-c-arrays): std::array drops a vector type's attributes

/// One `sdot` multiplies four columns of four points by the same columns of one centre, which a lane of a vector holds.
/// The sums of four centres by sixteen points stay in half of the 32 registers, and the operands fit in the others.
[[gnu::target("arch=armv8.2-a+dotprod")]] void multiply_by_sdot(const Operands& in, std::int32_t* products) {
  constexpr std::size_t rows = 4;
  constexpr std::size_t vectors = 4;
  for (std::size_t j = 0; j < group_centres; j += rows) {
    for (std::size_t p = 0; p < panel_points; p += 4 * vectors) {
      int32x4_t sums[rows * vectors] = {};
      for (std::size_t c = 0; c < in.blocks * columns; c += sizeof(int8x16_t)) {
        const std::int8_t* group = in.group + c / columns * block_bytes + j * columns + c % columns;
        const std::int8_t* panel = in.panel + c / 4 * quad_bytes + 4 * p;
#pragma GCC unroll 16
        for (std::size_t at = 0; at < rows * vectors; ++at) {
          const int8x16_t centre = vld1q_s8(group + at % rows * columns);
          const std::int8_t* points = panel + at / rows * sizeof(int8x16_t);
          sums[at] = vdotq_laneq_s32(sums[at], vld1q_s8(points), centre, 0);
          sums[at] = vdotq_laneq_s32(sums[at], vld1q_s8(points + quad_bytes), centre, 1);
          sums[at] = vdotq_laneq_s32(sums[at], vld1q_s8(points + 2 * quad_bytes), centre, 2);
          sums[at] = vdotq_laneq_s32(sums[at], vld1q_s8(points + 3 * quad_bytes), centre, 3);
        }
      }
#pragma GCC unroll 16
      for (std::size_t at = 0; at < rows * vectors; ++at)
        vst1q_s32(products + (j + at % rows) * panel_points + p + at / rows * 4, sums[at]);
    }
  }
}

// NOLINTEND(*-avoid-c-arrays)
#endif

}  // namespace

std::vector<Int8Product> int8_products() {
  std::vector<Int8Product> products;
  // Highway gives the better instruction sets the lower bits.
  [[maybe_unused]] const auto has = [targets = hwy::SupportedTargets()](std::int64_t least) {
    return (targets & (2 * least - 1)) != 0;
  };
#ifdef __x86_64__
  if (has(HWY_AVX3)) {
    static const bool amx = may_use_amx();
    if (amx) products.push_back({"AMX", multiply_by_amx, 0, 300, false, configure_tiles, release_tiles});
    if (__builtin_cpu_supports("avx512vnni")) products.push_back({"VNNI", multiply_by_vnni, 0x8080'8080, 80});
  }
  if (has(HWY_AVX2)) products.push_back({"AVX2", multiply_by_avx2, 0, 35, true});
#elif defined(__aarch64__)
  // The speed is an estimate, from a peak of two `sdot` a cycle.
  if (has(HWY_NEON) && (getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0)
    products.push_back({"SDOT", multiply_by_sdot, 0, 25});
#endif
  products.push_back({"portable", multiply_portably, 0, 5});
  return products;
}

}  // namespace kmbench::engine::cpu

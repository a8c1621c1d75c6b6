// Hopper's asynchronous instructions, for code that is built for sm_90a. Addresses in shared memory are 32-bit.
#pragma once

#include <cstdint>

namespace kmbench::engine::gpu::hopper {

/// A barrier in shared memory, which counts threads and the bytes of bulk copies.
struct Barrier {
  unsigned address;

  __device__ void start(unsigned threads) const {
    asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(address), "r"(threads) : "memory");
  }
  __device__ void arrive() const { asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(address) : "memory"); }
  __device__ void arrive_expecting(unsigned bytes) const {
    asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(address), "r"(bytes) : "memory");
  }
  /// Until the phase of that parity has ended.
  __device__ void wait(unsigned parity) const {
    for (unsigned ended = 0; ended == 0;) {
      asm volatile("{ .reg .pred p; mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2; selp.u32 %0, 1, 0, p; }"
                   : "=r"(ended)
                   : "r"(address), "r"(parity)
                   : "memory");
    }
  }
};

__device__ inline void copy_bulk(unsigned to, const void* from, unsigned bytes, Barrier done) {
  asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(to),
               "l"(from), "r"(bytes), "r"(done.address)
               : "memory");
}

__device__ inline void copy_16_bytes(unsigned to, const void* from) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16;" ::"r"(to), "l"(from) : "memory");
}
__device__ inline void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }
template <int Pending>
__device__ void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

/// Shows this thread's writes in shared memory to the tensor cores and the copy engine.
__device__ inline void publish_shared() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

__device__ inline void sync_warpgroup(unsigned group) { asm volatile("bar.sync %0, 128;" ::"r"(group + 1) : "memory"); }

template <int Count>
__device__ void lower_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(Count));
}
template <int Count>
__device__ void raise_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(Count));
}

/// Describes rows of 128 swizzled bytes, in groups of eight that lie 1,024 bytes apart.
__device__ inline std::uint64_t matrix_at(unsigned address) {
  return std::uint64_t{1} << 62 | std::uint64_t{1024 / 16} << 32 | 1U << 16 | (address & 0x3ffff) >> 4;
}

/// For a warpgroup: starts to multiply 64 rows by 128 over 128 columns, and to add that to the sums or replace them.
__device__ __forceinline__ void start_product(int (&sums)[64], unsigned left, unsigned right, bool adds) {
#define KMBENCH_4(i) "+r"(sums[i]), "+r"(sums[(i) + 1]), "+r"(sums[(i) + 2]), "+r"(sums[(i) + 3])
#define KMBENCH_16(i) KMBENCH_4(i), KMBENCH_4((i) + 4), KMBENCH_4((i) + 8), KMBENCH_4((i) + 12)
  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
#pragma unroll
  for (unsigned step = 0; step < 4; ++step) {
    asm volatile(
        "{ .reg .pred p; setp.ne.u32 p, %66, 0; wgmma.mma_async.sync.aligned.m64n128k32.s32.s8.s8 {"
        "%0,%1,%2,%3,%4,%5,%6,%7,%8,%9,%10,%11,%12,%13,%14,%15,%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,"
        "%29,%30,%31,%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47,%48,%49,%50,%51,%52,%53,%54,"
        "%55,%56,%57,%58,%59,%60,%61,%62,%63}, %64, %65, p; }"
        : KMBENCH_16(0), KMBENCH_16(16), KMBENCH_16(32), KMBENCH_16(48)
        : "l"(matrix_at(left) + 2 * step), "l"(matrix_at(right) + 2 * step), "r"(adds || step > 0 ? 1U : 0U));
  }
  asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
#undef KMBENCH_16
#undef KMBENCH_4
}

__device__ inline void finish_all_but_last_product() { asm volatile("wgmma.wait_group.sync.aligned 1;" ::: "memory"); }

/// The empty statements keep the compiler from reading the sums any earlier.
__device__ __forceinline__ void finish_products(int (&sums)[64]) {
  asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
#pragma unroll
  for (int& sum : sums) asm volatile("" : "+r"(sum)::"memory");
}

}  // namespace kmbench::engine::gpu::hopper

// Gives each row of a step to a half of a cluster. Eight lanes take a row, with 16 bytes of each chunk to a lane.
#include "library/kmeans/search/cuda_tables.cuh"

namespace kmbench::engine::gpu {
namespace {

constexpr unsigned threads = 128;
#if __CUDA_ARCH__ >= 800
constexpr unsigned most_blocks = 12;
#else
constexpr unsigned most_blocks = 8;  // Turing holds 1,024 threads on an SM
#endif
constexpr unsigned team = 8;

__device__ unsigned team_lane() { return threadIdx.x % team; }
__device__ unsigned own_team() { return 0xffU << (lane() & -team); }

__device__ int add_products(const int4& one, const int4& other, int sum) {
  return __dp4a(one.x, other.x, __dp4a(one.y, other.y, __dp4a(one.z, other.z, __dp4a(one.w, other.w, sum))));
}

struct TeamRow {
  const SearchTables& tables;
  const int4* units;  ///< this lane's, a chunk apart
  int8::RoundedRow row;

  /// The lanes past the last column have only zeros.
  [[nodiscard]] __device__ bool has(unsigned chunk) const {
    return chunk * chunk_columns + 16 * team_lane() < tables.state.d;
  }

  template <class UnitOf>
  [[nodiscard]] __device__ int product(const UnitOf& unit_of) const {
    int sum = 0;
    for (unsigned chunk = 0; has(chunk); ++chunk)
      sum = add_products(units[chunk * team], *reinterpret_cast<const int4*>(unit_of(chunk)), sum);
    for (unsigned apart = 1; apart < team; apart *= 2) sum += __shfl_xor_sync(own_team(), sum, apart);
    return sum;
  }

  [[nodiscard]] __device__ int8::Nominee nominee(unsigned j, int product) const {
    return int8::Nominee::of(row.key(product, tables.terms_of(j), j % int8::class_size), j);
  }

  /// Each lane names a centre, and gets its score.
  [[nodiscard]] __device__ int8::Nominee score_each(unsigned own) const {
    const std::int8_t* centres[team];
    for (unsigned m = 0; m < team; ++m)
      centres[m] = tables.unit_of(__shfl_sync(own_team(), own, m, team), 0, team_lane());
    int sums[team] = {};
    for (unsigned chunk = 0; has(chunk); ++chunk) {
      const int4 unit = units[chunk * team];
      for (unsigned m = 0; m < team; ++m)
        sums[m] = add_products(unit, *reinterpret_cast<const int4*>(centres[m] + chunk * stage_bytes), sums[m]);
    }
#pragma unroll
    for (unsigned apart = team / 2; apart > 0; apart /= 2) {
      const bool upper = (lane() & apart) != 0;
#pragma unroll
      for (unsigned m = 0; m < apart; ++m)
        sums[m] =
            (upper ? sums[m + apart] : sums[m]) + __shfl_xor_sync(own_team(), upper ? sums[m] : sums[m + apart], apart);
    }
    return nominee(own, sums[0]);
  }

  /// Scores the listed centres, of which a lane has two. One that has been split off them may take the farthest's
  /// place.
  [[nodiscard]] __device__ int8::NearestTwo score_list(int last_visit, uint2& list) const {
    const uint2 listed = list;
    const search::Split splits[2] = {tables.state.splits[listed.x], tables.state.splits[listed.y]};
    int8::Nominee even = score_each(listed.x);
    int8::Nominee odd = score_each(listed.y);
    const auto follow = [&](search::Split split) {
      for (unsigned link = 0; link < search::most_links && split.step >= last_visit;
           ++link, split = tables.state.splits[split.child]) {
        const unsigned j = split.child;
        if (__any_sync(own_team(), even.centre() == j || odd.centre() == j) != 0) continue;
        const int8::Nominee child =
            nominee(j, product([&](unsigned chunk) { return tables.unit_of(j, chunk, team_lane()); }));
        std::int64_t farthest = max(even.both, odd.both);
        for (unsigned apart = 1; apart < team; apart *= 2)
          farthest = max(farthest, __shfl_xor_sync(own_team(), farthest, apart));
        if (even.both == farthest && child.both < farthest) even = child;
        if (odd.both == farthest && child.both < farthest) odd = child;
      }
    };
    // Bit 2 l + e is for entry e of lane l.
    unsigned fresh = ((splits[0].step >= last_visit ? 1U : 0U) | (splits[1].step >= last_visit ? 2U : 0U))
                     << 2 * team_lane();
    for (unsigned apart = 1; apart < team; apart *= 2) fresh |= __shfl_xor_sync(own_team(), fresh, apart);
    for (; fresh != 0; fresh &= fresh - 1) {
      const unsigned at = lowest_bit(fresh);
      const search::Split own = at % 2 == 0 ? splits[0] : splits[1];
      follow({__shfl_sync(own_team(), own.child, at / 2, team), __shfl_sync(own_team(), own.step, at / 2, team)});
    }
    if (even.centre() != listed.x || odd.centre() != listed.y) list = {even.centre(), odd.centre()};
    return nearest_among({{min(even.both, odd.both)}, {max(even.both, odd.both)}}, own_team(), team);
  }
};

__device__ unsigned long long add_to(std::uint64_t& sum, std::uint64_t amount) {
  return atomicAdd(reinterpret_cast<unsigned long long*>(&sum), amount);
}

template <bool ScoresLists>
__global__ void __launch_bounds__(threads, ScoresLists ? 8 : most_blocks)
    placing_kernel(const __grid_constant__ SearchTables tables, const __grid_constant__ search::Batch batch,
                   const __grid_constant__ search::Rule rule, const int8::NearestTwo* found) {
  wait_for_earlier_kernels();
  const std::size_t slot = cuda::thread_index() / team;
  if (slot >= batch.n) return;
  const unsigned i = batch.order[slot];
  const search::Trace trace = batch.traces[i];
  const search::State& state = tables.state;
  const std::int8_t* values = batch.values + tables.row_at(i);
  const TeamRow own{tables, reinterpret_cast<const int4*>(values) + team_lane(), batch.rows[i]};
  if (own.row.multiplier == 0) return;
  const int8::NearestTwo nearest =
      ScoresLists
          ? own.score_list(trace.step, reinterpret_cast<uint2*>(batch.lists)[std::size_t{i} * team + team_lane()])
          : found[slot];
  const auto choice = search::Choice::of(state, rule, own.row, trace, nearest);
  const unsigned j = choice.centre;
  __syncwarp(own_team());
  if (team_lane() == 0) batch.traces[i] = choice.trace(rule, trace);
  const std::int8_t* axis = tables.axes + tables.row_at(j) + 16 * team_lane();
  const int along = rule.settles ? 0 : own.product([&](unsigned chunk) { return axis + chunk * chunk_columns; });
  const auto visit = search::Visit::of(state, rule, own.row, choice, along);

  // Each lane adds to one of the tally's words. After the first two they follow each other.
  const unsigned role = team_lane();
  const std::uint64_t amounts[] = {1, visit.mass, visit.gap, visit.loss, visit.far_loss, visit.noise, visit.blurred};
  std::uint64_t amount = 0;
  for (unsigned at = 0; at < std::size(amounts); ++at) amount = at == role ? amounts[at] : amount;
  std::uint64_t* word = reinterpret_cast<std::uint64_t*>(state.tallies + j) +
                        (role < 2 ? role * search::parts + visit.part : 2 * search::parts + role - 2);
  const unsigned place =
      __shfl_sync(own_team(), static_cast<unsigned>(amount != 0 ? add_to(*word, amount) : 0), 0, team);
  const std::size_t bin = search::parts * std::size_t{j} + visit.part;
  if (place < tables.places) {
    if (role == 0) tables.members[bin * tables.places + place] = {i, own.row.multiplier};
    return;
  }
  auto* sums = reinterpret_cast<std::uint64_t*>(state.sums + bin * state.width);
#pragma unroll 8
  for (unsigned c = role; c < state.d; c += team)
    add_to(sums[c], static_cast<std::uint64_t>(values[c] * std::int64_t{own.row.multiplier}));
}

}  // namespace

void queue_placing(Gpu& gpu, const SearchTables& tables, const search::Batch& batch, const search::Rule& rule,
                   const int8::NearestTwo* nearest) {
  launch_early(gpu, rule.scores_all ? placing_kernel<false> : placing_kernel<true>,
               cuda::blocks_for(batch.n * team, threads), threads, 0, tables, batch, rule, nearest);
}

}  // namespace kmbench::engine::gpu

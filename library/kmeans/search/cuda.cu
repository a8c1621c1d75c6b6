// The search on the GPU. A step is five kernels, and the host waits for none: score the rows, place them, add them to
// their halves, pack the centres, and move some.
//
// Half a warp packs a row or a centre, with four columns of each block to a lane.
#include "library/kmeans/search/cuda_tables.cuh"
#include "library/kmeans/search/kernels.hpp"

namespace kmbench::engine::gpu {
namespace {

constexpr unsigned threads = 128;
constexpr unsigned team = 16;
constexpr unsigned block = int8::block_columns;

using Four = Pack<float, 4>;

__device__ unsigned first_column() { return threadIdx.x % team * 4; }
__device__ unsigned own_team() { return 0xffffU << (lane() & team); }

/// In the order of rules.hpp. With `top` = 4, the two halves of a team each combine their own.
template <class T, class Combine>
__device__ T across(T value, const Combine& combine, unsigned top = team / 2) {
  for (unsigned apart = top; apart > 0; apart /= 2) value = combine(value, __shfl_xor_sync(own_team(), value, apart));
  return value;
}

__device__ float greatest_across(float value) {
  return across(value, [](float one, float other) { return fmaxf(one, other); });
}

/// `four` takes a column, and returns the values from there on.
template <class Values>
__device__ float column_total(unsigned width, const Values& four) {
  Four sums{};
#pragma unroll 2
  for (unsigned c = first_column(); c < width; c += block) {
    const Four terms = four(c);
    for (unsigned at = 0; at < 4; ++at) sums.at[at] += terms.at[at];
  }
  return across(sums.at[0] + sums.at[1], std::plus()) + across(sums.at[2] + sums.at[3], std::plus());
}

template <class Values>
__device__ float step_of(unsigned width, const Values& four) {
  search::Extent extent;
#pragma unroll 3
  for (unsigned c = first_column(); c < width; c += block) {
    const auto [x, y, z, w] = four(c).at;
    extent.pair = fmaxf(extent.pair, fmaxf(fabsf(x) + fabsf(y), fabsf(z) + fabsf(w)));
    const float even = x * x + y * y;
    const float odd = z * z + w * w;
    const bool is_upper = (lane() & team / 2) != 0;
    const float both = (is_upper ? odd : even) + __shfl_xor_sync(own_team(), is_upper ? even : odd, team / 2);
    extent.squares = fmaxf(extent.squares, across(both, std::plus(), team / 4));
  }
  return search::Extent{greatest_across(extent.pair), greatest_across(extent.squares)}.step();
}

__device__ int rounded(const Four& values, float inverse) {
  const auto whole = [&](unsigned at) { return static_cast<unsigned>(search::whole_number(values.at[at] * inverse)); };
  return static_cast<int>(
      __byte_perm(__byte_perm(whole(0), whole(1), 0x40), __byte_perm(whole(2), whole(3), 0x40), 0x5410));
}

/// The table's padding is in whole chunks.
template <class T>
__global__ void __launch_bounds__(threads)
    pack_kernel(const __grid_constant__ SearchTables tables, const T* __restrict__ x, const double* weights,
                std::size_t n, const search::Table table) {
  const std::size_t i = cuda::thread_index() / team;
  if (i >= n) return;
  const auto d = static_cast<unsigned>(tables.state.d);
  const auto width = static_cast<unsigned>(tables.state.width);
  const T* row = x + i * d;
  const auto four = [&](unsigned c) {
    Pack<T, 4> raw{};
    if (d % 4 == 0 && c < d) raw = *reinterpret_cast<const Pack<T, 4>*>(row + c);
    for (unsigned e = 0; d % 4 != 0 && e < 4; ++e) raw.at[e] = c + e < d ? row[c + e] : T{};
    Four placed;
    for (unsigned e = 0; e < 4; ++e) placed.at[e] = tables.state.frame.place(static_cast<double>(raw.at[e]), c + e);
    return placed;
  };
  const float step = step_of(width, four);
  const float inverse = 1 / step;
  int squares = 0;
#pragma unroll 2
  for (unsigned c = first_column(); c < tables.chunks * chunk_columns; c += block) {
    const int word = c < width ? rounded(four(c), inverse) : 0;
    squares = __dp4a(word, word, squares);
    *reinterpret_cast<int*>(table.values + tables.row_at(i) + c) = word;
  }
  squares = across(squares, std::plus());
  const double weight = weights != nullptr ? weights[i] / tables.state.frame.greatest_weight : 1;
  if (first_column() == 0) table.rows[i] = search::rounded_row(step, squares, weight);
}

__global__ void deal_kernel(const search::Deal deal, std::size_t first_run, std::size_t slots, std::uint32_t* order) {
  const std::size_t slot = cuda::thread_index();
  for (std::size_t step = 0; step < deal.steps && slot < slots; ++step)
    order[step * slots + slot] = deal.row(step, first_run + slot);
}

struct Halves {
  Four* lower;
  Four* upper;

  __device__ Halves(const search::State& state, std::size_t j)
      : lower(reinterpret_cast<Four*>(state.means + search::parts * j * state.width)), upper(lower + state.width / 4) {}

  /// Of the four columns from c on.
  template <class Combine>
  [[nodiscard]] __device__ Four combined(unsigned c, const Combine& combine) const {
    const Four one = lower[c / 4];
    const Four other = upper[c / 4];
    Four made;
    for (unsigned e = 0; e < 4; ++e) made.at[e] = combine(one.at[e], other.at[e], e);
    return made;
  }
  [[nodiscard]] __device__ Four centre(unsigned c, float share) const {
    return combined(c, [=](float one, float other, unsigned) { return search::centre_of(one, other, share); });
  }
};

__device__ void set_terms(const SearchTables& tables, unsigned j, const search::Standing& standing,
                          search::Derived derived) {
  if (first_column() != 0) return;
  search::weigh(standing, derived);
  tables.state.derived[j] = derived;
  tables.terms_of(j).constant = derived.squares - derived.discount;
}

__device__ void pack_centre(const SearchTables& tables, unsigned j, const search::Standing& standing) {
  const search::State& state = tables.state;
  const auto width = static_cast<unsigned>(state.width);
  const Halves halves(state, j);
  const float share = standing.upper_share();
  const float stretch = !state.cosine ? 1 : state.frame.stretch(column_total(width, [&](unsigned c) {
    Four squares = halves.centre(c, share);
    for (unsigned e = 0; e < 4; ++e) squares.at[e] = state.frame.square_from_zero(squares.at[e], c + e);
    return squares;
  }));
  const auto centre = [&](unsigned c) {
    Four values = halves.centre(c, share);
    for (unsigned e = 0; state.cosine && e < 4; ++e) values.at[e] = state.frame.stretched(values.at[e], c + e, stretch);
    return values;
  };
  const auto axis = [&](unsigned c) {
    return halves.combined(c, [](float lower, float upper, unsigned) { return upper - lower; });
  };
  float greatest = 0;
  const float step = step_of(width, [&](unsigned c) {
    for (const float value : axis(c).at) greatest = fmaxf(greatest, fabsf(value));
    return centre(c);
  });
  const float axis_step = search::axis_step(greatest_across(greatest));
  const float inverses[2] = {1 / step, 1 / axis_step};
  int squares = 0;
  int apart = 0;
  const float middle = column_total(width, [&](unsigned c) {
    const int word = rounded(centre(c), inverses[0]);
    const int direction = rounded(axis(c), inverses[1]);
    const Four terms = halves.combined(c, [=](float lower, float upper, unsigned e) {
      return (lower + upper) * static_cast<float>(byte_of(direction, e));
    });
    squares = __dp4a(word, word, squares);
    apart = __dp4a(direction, direction, apart);
    *reinterpret_cast<int*>(tables.unit_of(j, c / chunk_columns, c % chunk_columns / 16) + c % 16) = word;
    *reinterpret_cast<int*>(tables.axes + tables.row_at(j) + c) = direction;
    return terms;
  });
  if (first_column() == 0) tables.terms_of(j).step = step;
  set_terms(tables, j, standing,
            search::Derived::of(step, across(squares, std::plus()), axis_step, across(apart, std::plus()), middle));
}

__global__ void __launch_bounds__(threads)
    load_kernel(const __grid_constant__ SearchTables tables, const Points centres, const double* history) {
  const search::State& state = tables.state;
  const auto j = static_cast<unsigned>(cuda::thread_index() / team);
  if (j >= state.k) {
    if (first_column() == 0) tables.terms_of(j) = {};
    return;
  }
  const double* own = history != nullptr ? history + j * (search::standing_columns + state.d) : nullptr;
  const search::Standing standing = search::read_standing(state.frame, own);
  if (first_column() == 0) state.standings[j] = standing;
  const Halves halves(state, j);
  for (unsigned c = first_column(); c < state.width; c += block) {
    Four lower{};
    Four upper{};
    for (unsigned e = 0; e < 4; ++e) {
      if (c + e >= state.d) continue;
      lower.at[e] = state.frame.place(cuda::element(centres, j * state.d + c + e), c + e);
      state.frame.part(lower.at[e], upper.at[e], own != nullptr ? own[search::standing_columns + c + e] : 0,
                       standing.upper_share());
    }
    halves.lower[c / 4] = lower;
    halves.upper[c / 4] = upper;
    halves.upper[(state.width + c) / 4] = {};
  }
  pack_centre(tables, j, standing);
}

__global__ void store_kernel(const __grid_constant__ search::State state, double* centres, double* history) {
  const std::size_t at = cuda::thread_index();
  const std::size_t j = at / state.d;
  const std::size_t c = at % state.d;
  if (j >= state.k) return;
  const float lower = state.means[search::parts * j * state.width + c];
  const float upper = state.means[(search::parts * j + 1) * state.width + c];
  if (history == nullptr || state.audits[j].is_touched())
    centres[at] = state.frame.restore(search::centre_of(lower, upper, state.standings[j].upper_share()), c);
  if (history == nullptr) return;
  double* own = history + j * (search::standing_columns + state.d);
  own[search::standing_columns + c] = state.frame.axis(lower, upper);
  if (c == 0) search::write_standing(state.frame, state.standings[j], own);
}

/// A thread for four columns of a part.
__global__ void __launch_bounds__(threads)
    absorb_kernel(const __grid_constant__ SearchTables tables, const std::int8_t* __restrict__ values, unsigned quads,
                  const __grid_constant__ search::Rule rule) {
  wait_for_earlier_kernels();
  const search::State& state = tables.state;
  const std::size_t bin = cuda::thread_index() / quads;
  const auto c = static_cast<unsigned>(cuda::thread_index() - bin * quads) * 4;
  if (bin >= search::parts * state.k) return;
  const search::Tally& tally = state.tallies[bin / search::parts];
  const auto rows = static_cast<unsigned>(tally.rows[bin % search::parts]);
  if (rows == 0) return;
  auto& stored = *reinterpret_cast<Four*>(state.means + bin * state.width + c);
  Four mean = stored;
  const search::Blend blend(rule, state.standings[bin / search::parts], tally, bin % search::parts);
  using Sums = Pack<std::int64_t, 4>;
  Sums sums{};
  if (rows > tables.places) sums = std::exchange(*reinterpret_cast<Sums*>(state.sums + bin * state.width + c), {});
  const Member* __restrict__ members = tables.members + bin * tables.places;
  const unsigned count = min(rows, tables.places);
  constexpr unsigned at_once = 8;
  for (unsigned first = 0; first < count; first += at_once) {
    Member some[at_once];
    int words[at_once];
    for (unsigned m = 0; m < at_once; ++m) some[m] = first + m < count ? members[first + m] : Member{};
    for (unsigned m = 0; m < at_once; ++m)
      words[m] = first + m < count ? *reinterpret_cast<const int*>(values + tables.row_at(some[m].row) + c) : 0;
    // A multiplier times a value is below 2^28 times the coordinate, so four of them fit 32 bits.
    for (unsigned m = 0; m < at_once && first + m < count; m += 4) {
      for (unsigned e = 0; e < 4; ++e) {
        int part = 0;
        for (unsigned own = m; own < m + 4; ++own) part += byte_of(words[own], e) * some[own].multiplier;
        sums.at[e] += part;
      }
    }
  }
  for (unsigned e = 0; e < 4; ++e) mean.at[e] = blend(mean.at[e], static_cast<float>(sums.at[e]));
  stored = mean;
}

__global__ void __launch_bounds__(threads)
    update_kernel(const __grid_constant__ SearchTables tables, const __grid_constant__ search::Rule rule) {
  wait_for_earlier_kernels();
  const search::State& state = tables.state;
  const auto j = static_cast<unsigned>(cuda::thread_index() / team);
  if (j >= state.k) return;
  const search::Tally tally = state.tallies[j];
  const search::Derived derived = state.derived[j];
  search::Standing standing = state.standings[j];
  const bool restarts = search::take_tally(state, rule, tally, standing);
  const Halves halves(state, j);
  const auto far_squares = [&](unsigned c) {
    const Four far = halves.lower[(search::far_part * state.width + c) / 4];
    Four squares = halves.centre(c, standing.upper_share());
    for (unsigned e = 0; e < 4; ++e) squares.at[e] = (far.at[e] - squares.at[e]) * (far.at[e] - squares.at[e]);
    return squares;
  };
  const float far_apart = tally.rows[search::far_part] > 1 ? column_total(state.width, far_squares) : 0;
  if (restarts) {
    for (unsigned c = first_column(); c < state.width; c += block)
      halves.lower[c / 4] = halves.upper[c / 4] = halves.centre(c, standing.upper_share());
    search::restart_halves(rule, standing);
  }
  __syncwarp(own_team());
  if (first_column() == 0) {
    search::keep_tally(state, rule, tally, j, far_apart);
    state.tallies[j] = {};
    state.standings[j] = standing;
  }
  rule.moves_centre(tally) ? pack_centre(tables, j, standing) : set_terms(tables, j, standing, derived);
}

/// A block for each group. The two halves of its first warp take the parent and the child.
__global__ void move_kernel(const __grid_constant__ SearchTables tables, const __grid_constant__ search::Moves moves) {
  __shared__ unsigned long long least[2];
  if (threadIdx.x < 2) least[threadIdx.x] = ~0ULL;
  __syncthreads();
  wait_for_earlier_kernels();
  const search::State& state = tables.state;
  search::Move move;
  for (std::uint64_t place = blockIdx.x + threadIdx.x * moves.groups; place < state.k;
       place += blockDim.x * moves.groups)
    move.enter(state, moves.centre(place));
  const auto lesser = [](std::uint64_t one, std::uint64_t other) { return min(one, other); };
  move = {across(move.cheapest, lesser), across(move.richest, lesser)};
  if (threadIdx.x % team < 2) atomicMin(&least[threadIdx.x % 2], threadIdx.x % 2 == 0 ? move.cheapest : move.richest);
  __syncthreads();
  move = {least[0], least[1]};
  if (threadIdx.x >= 32 || !move.pays(moves)) return;
  const unsigned part = __shfl_sync(all_lanes, lane() == 0 ? move.make(state, moves) : 0, 0);
  const Halves parent(state, move.parent());
  const Halves child(state, move.child());
#pragma unroll 3
  for (unsigned at = lane(); at < state.width / 4; at += 32) {
    const Four lower = parent.lower[at];
    child.lower[at] = child.upper[at] = parent.lower[part * state.width / 4 + at];
    if (part != search::far_part) parent.upper[at] = lower;
  }
  __syncwarp();
  const unsigned j = lane() < team ? move.parent() : move.child();
  pack_centre(tables, j, state.standings[j]);
}

class DeviceSearch final : public search::Kernels {
 public:
  DeviceSearch(Gpu& gpu, const search::State& state, std::size_t most_rows, const Int8Scorer& scorer)
      : gpu_(gpu),
        arrays_(gpu),
        scorer_(scorer),
        tiles_(cuda::blocks_for(state.k, tile_centres)),
        tables_{state, chunks_for(state.d)} {
    const std::size_t width = packed_width(state.d);
    tables_.centres = arrays_.add<std::int8_t>(std::size_t{tiles_} * tile_centres * width, true);
    tables_.terms = arrays_.add<int8::CentreTerms>(std::size_t{tiles_} * tile_centres);
    tables_.axes = arrays_.add<std::int8_t>(state.k * width);
    // Four times a half's share of the rows, but not so many that one thread would hold up the rest.
    places_ = static_cast<unsigned>(std::clamp<std::size_t>(2 * most_rows / state.k, 24, 128));
    tables_.members = arrays_.add<Member>(search::parts * state.k * places_);
    nearest_ = arrays_.add<int8::NearestTwo>(most_rows);
    // The products may be built otherwise, so this file answers for them.
    static_cast<void>(gpu.launches_early(reinterpret_cast<const void*>(update_kernel)));
  }

  void load(const Points& centres, const double* history) override {
    load_kernel<<<tiles_ * tile_centres * team / threads, threads, 0, gpu_.stream()>>>(tables_, centres, history);
  }

  void store(double* centres, double* history) override {
    const search::State& state = tables_.state;
    store_kernel<<<cuda::blocks_for(state.k * state.d, threads), threads, 0, gpu_.stream()>>>(state, centres, history);
    cuda::check_launch("the search for a start");
  }

  void pack(const Points& points, const double* weights, const search::Table& table) override {
    points.visit([&](const auto* x) {
      pack_kernel<<<cuda::blocks_for(points.n * team, threads), threads, 0, gpu_.stream()>>>(tables_, x, weights,
                                                                                             points.n, table);
    });
  }

  void deal(const search::Deal& deal, std::uint32_t* order) override {
    deal_kernel<<<cuda::blocks_for(deal.slots(), threads), threads, 0, gpu_.stream()>>>(
        deal, deal.first_row / deal.steps, deal.slots(), order);
  }

  void assign(const search::Batch& batch, const search::Rule& rule, bool at_once) override {
    values_ = batch.values;
    tables_.places = at_once ? 0 : places_;
    if (rule.scores_all) {
      const Product product{{batch.values, nullptr, nullptr, tables_.chunks},
                            {tables_.centres, nullptr, tables_.terms, tiles_, nullptr},
                            {},
                            {batch.order, nullptr, static_cast<unsigned>(batch.n)}};
      scorer_.nominees(gpu_, product, {batch.rows, nearest_, batch.lists});
    }
    queue_placing(gpu_, tables_, batch, rule, nearest_);
  }

  void update(const search::Rule& rule) override {
    const std::size_t k = tables_.state.k;
    const unsigned quads = cuda::blocks_for(tables_.state.d, 4);
    launch_early(gpu_, absorb_kernel, cuda::blocks_for(search::parts * k * quads, threads), threads, 0, tables_,
                 values_, quads, rule);
    launch_early(gpu_, update_kernel, cuda::blocks_for(k * team, threads), threads, 0, tables_, rule);
  }

  void move(const search::Moves& moves) override {
    const unsigned warps = std::min(cuda::blocks_for(moves.k / moves.groups, 32), 8U);
    launch_early(gpu_, move_kernel, static_cast<unsigned>(moves.groups), 32 * warps, 0, tables_, moves);
  }

 private:
  Gpu& gpu_;
  cuda::Arrays arrays_;
  Int8Scorer scorer_;
  unsigned tiles_;
  SearchTables tables_;
  unsigned places_ = 0;
  int8::NearestTwo* nearest_ = nullptr;
  const std::int8_t* values_ = nullptr;
};

}  // namespace

std::unique_ptr<search::Kernels> search_kernels(ContextState& context, const search::State& state,
                                                std::size_t most_rows, std::string_view strategy) {
  return std::make_unique<DeviceSearch>(cuda::gpu_of(context), state, most_rows,
                                        strategy == "int8-mma" ? mma_scorer() : fastest_scorer());
}

}  // namespace kmbench::engine::gpu

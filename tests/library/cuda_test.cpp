// A caller's stream, device memory and allocator. Run these under compute-sanitizer too: every array ends where its
// allocation does.
#include <cuda.h>
#include <cuda_runtime.h>
#include <dlfcn.h>

#include <future>
#include <map>
#include <thread>

#include "kmbench/kmbench.hpp"
#include "tests/library/fixture.hpp"

namespace kmbench {
namespace {

using namespace std::chrono_literals;

void must(cudaError_t status) {
  if (status != cudaSuccess) throw std::runtime_error(cudaGetErrorString(status));
}

std::shared_ptr<std::byte> device_bytes(std::size_t bytes) {
  void* memory = nullptr;
  must(cudaMalloc(&memory, bytes));
  return {static_cast<std::byte*>(memory), cudaFree};
}

/// It does not wait for the default stream, nor that for it.
std::shared_ptr<CUstream_st> independent_stream() {
  cudaStream_t stream = nullptr;
  must(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  return {stream, cudaStreamDestroy};
}

struct OnDevice {
  std::shared_ptr<std::byte> memory;
  MatrixView view;

  explicit OnDevice(const Points& points, std::size_t offset = 0)
      : memory(device_bytes(offset + points.bytes())),
        view{memory.get() + offset, points.type, points.n, points.d, 0, Memory::device} {
    must(cudaMemcpy(memory.get() + offset, points.data, points.bytes(), cudaMemcpyHostToDevice));
    must(cudaDeviceSynchronize());
  }
};

class CountingAllocator final : public Allocator {
 public:
  std::map<void*, std::size_t> held;
  std::size_t peak = 0;
  int allowed = -1;                ///< allocations before the one that fails
  std::size_t largest = SIZE_MAX;  ///< that does not fail

  void* allocate(std::size_t bytes, CudaStream /*stream*/) override {
    if (allowed-- == 0 || bytes > largest) throw std::bad_alloc();
    void* memory = nullptr;
    must(cudaMalloc(&memory, bytes));
    held[memory] = bytes;
    std::size_t total = 0;
    for (const auto& [address, size] : held) total += size;
    peak = std::max(peak, total);
    return memory;
  }

  void release(void* memory, std::size_t bytes, CudaStream stream) noexcept override {
    EXPECT_EQ(held[memory], bytes);
    held.erase(memory);
    cudaStreamSynchronize(stream);
    cudaFree(memory);
  }
};

class Cuda : public testing::Test {
 protected:
  void SetUp() override {
    if (const std::string reason = why_unavailable(Backend::cuda); !reason.empty()) GTEST_SKIP() << reason;
  }
};

TEST_F(Cuda, EveryStrategyReadsTheCallersArrayWhereItLies) {
  const auto stream = independent_stream();
  const auto allocator = std::make_shared<CountingAllocator>();
  const Context context({.backend = Backend::cuda, .stream = stream.get(), .allocator = allocator});
  for_each_strategy(Backend::cuda, [&](const Sample& sample, const FitOptions& options) {
    const OnDevice points(sample.points);
    const PreparedData data(context, points.view);
    EXPECT_TRUE(data.borrows());
    const std::optional<Fit> found = try_fit(data, options);
    EXPECT_TRUE(allocator->held.empty());
    EXPECT_TRUE(!found || same_bits(*found, expected_fit(sample.points, options)));
    return found.has_value();
  });
  // Enough points to be sorted into cells.
  const Sample many = sample_of<float>(40'009, 3);
  const OnDevice points(many.points);
  const PreparedData data(context, points.view);
  const FitOptions options{.k = 20, .max_iter = 6};
  EXPECT_TRUE(same_bits(fit(data, options), expected_fit(many.points, options)));
  EXPECT_TRUE(std::ranges::equal(nearest(data).neighbours, nearest(many.points, 1, "tuned-cpu").neighbours));
}

TEST_F(Cuda, DeviceRowsWithAStrideOrOffTheAlignmentAreCopied) {
  const Context context({.backend = Backend::cuda});
  const Sample wide = sample_of<float>(1001, 5);
  const FitOptions options{.k = 5, .max_iter = 6};
  const OnDevice shifted(wide.points, sizeof(float));
  EXPECT_FALSE(PreparedData(context, shifted.view).borrows());
  EXPECT_TRUE(same_bits(fit(PreparedData(context, shifted.view), options), expected_fit(wide.points, options)));

  // The last three columns.
  const MatrixView on_host{static_cast<const float*>(wide.points.data) + 2, Element::float32, 1001, 3, 5};
  const MatrixView on_device{
      static_cast<const float*>(shifted.view.data) + 2, Element::float32, 1001, 3, 5, Memory::device};
  EXPECT_TRUE(
      same_bits(fit(PreparedData(context, on_device), options), fit(PreparedData(Context(), on_host), options)));
}

TEST_F(Cuda, WorkComesAfterWhatTheCallerHasQueued) {
  const Sample sample = sample_of<float>(3001, 2);
  const FitOptions options{.k = 5, .max_iter = 6};
  const OnDevice source(sample.points);
  const auto own = independent_stream();
  for (cudaStream_t stream : {own.get(), cudaStream_t{}}) {
    const Context context({.backend = Backend::cuda, .stream = stream});
    const OnDevice late(sample_of<float>(3001, 2, 7).points);
    // Loading a kernel can wait for the whole card, which would hide a missing order.
    fit(PreparedData(context, late.view), options);
    must(cudaLaunchHostFunc(stream, [](void* /*data*/) { std::this_thread::sleep_for(100ms); }, nullptr));
    must(cudaMemcpyAsync(late.memory.get(), source.view.data, sample.points.bytes(), cudaMemcpyDeviceToDevice, stream));
    EXPECT_TRUE(same_bits(fit(PreparedData(context, late.view), options), expected_fit(sample.points, options)));
  }
}

TEST_F(Cuda, NoStrategyWaitsForTheDefaultStream) {
  const auto stream = independent_stream();
  const Context context({.backend = Backend::cuda, .stream = stream.get()});
  for_each_strategy(Backend::cuda, [&](const Sample& sample, const FitOptions& options) {
    const PreparedData data(context, view_of(sample.points));
    // The first fit loads kernels and pins memory, and either can wait for the whole card.
    const std::optional<Fit> first = try_fit(data, options);
    if (!first) return false;
    std::promise<void> fitted;
    std::future<void> wait = fitted.get_future();
    must(cudaLaunchHostFunc(
        nullptr, [](void* future) { static_cast<std::future<void>*>(future)->wait_for(1s); }, &wait));
    EXPECT_TRUE(same_bits(fit(data, options), *first));
    EXPECT_EQ(cudaStreamQuery(nullptr), cudaErrorNotReady);
    cudaGetLastError();  // clears the query's answer
    fitted.set_value();
    must(cudaStreamSynchronize(nullptr));
    return true;
  });
}

TEST_F(Cuda, AFailedAllocationOrACancelledFitLeaksNothing) {
  const auto allocator = std::make_shared<CountingAllocator>();
  bool cancels = false;
  const Context context({.backend = Backend::cuda, .allocator = allocator, .progress = [&](const FitProgress& now) {
                           return !cancels || now.iterations == 0;
                         }});
  const Sample sample = sample_of<float>(1001, 12);
  const FitOptions options{.k = 5, .max_iter = 6};
  std::optional<Fit> found;
  int failures = 0;
  while (!found) {
    allocator->allowed = failures;
    try {
      found = fit(PreparedData(context, view_of(sample.points)), options);
    } catch (const std::bad_alloc&) {
      ++failures;
    }
    EXPECT_TRUE(allocator->held.empty());
  }
  EXPECT_GT(failures, 5);
  EXPECT_TRUE(same_bits(*found, expected_fit(sample.points, options)));
  allocator->allowed = -1;
  cancels = true;
  EXPECT_THROW(fit(PreparedData(context, view_of(sample.points)), options), Cancelled);
  EXPECT_TRUE(allocator->held.empty());
}

TEST_F(Cuda, AWideFitWithNoRoomForItsPackedRowsTakesTheNextStrategy) {
  const Sample sample = sample_of<float>(100'000, 130);
  const auto allocator = std::make_shared<CountingAllocator>();
  const PreparedData data(Context({.backend = Backend::cuda, .allocator = allocator}), view_of(sample.points));
  const FitOptions options{.k = 16, .init = "first", .max_iter = 2};
  const Fit roomy = fit(data, options);
  allocator->largest = sample.points.n * 100;
  const Fit cramped = fit(data, options);
  EXPECT_EQ(roomy.strategy, "int8");
  EXPECT_EQ(cramped.strategy, "filtered");
  EXPECT_TRUE(same_bits(cramped, roomy));
}

TEST_F(Cuda, PointsBeyondTheMemoryLimitStreamWithinIt) {
  const Sample sample = sample_of<float>(100'003, 64);
  const auto allocator = std::make_shared<CountingAllocator>();
  const std::size_t limit = sample.points.bytes() / 2;
  const FitOptions options{.k = 40, .max_iter = 3};
  {
    const Context context({.backend = Backend::cuda, .allocator = allocator, .memory_limit = limit});
    const PreparedData data(context, view_of(sample.points));
    EXPECT_TRUE(data.borrows());
    const Fit streamed = fit(data, options);
    EXPECT_TRUE(streamed.strategy.ends_with(" in chunks")) << streamed.strategy;
    EXPECT_TRUE(same_bits(streamed, expected_fit(sample.points, options)));
    EXPECT_GT(allocator->peak, limit / 2);
    EXPECT_LE(allocator->peak, limit);

    // A pass that fails half way leaves the data fit for the next.
    allocator->allowed = 100;
    EXPECT_THROW(fit(data, options), std::bad_alloc);
    EXPECT_TRUE(same_bits(fit(data, options), streamed));
    EXPECT_TRUE(refuses("do not fit in GPU memory", [&] { nearest(data); }));
  }
  EXPECT_TRUE(allocator->held.empty());
}

TEST_F(Cuda, MemoryGoesBackWithTheContext) {
  const std::vector<std::uint8_t> values(std::size_t{128} << 20);
  const auto free_bytes = [] {
    std::size_t free = 0;
    std::size_t total = 0;
    must(cudaMemGetInfo(&free, &total));
    return free;
  };
  const auto use = [&](const Context& context) { fit(PreparedData(context, view_of(points_of(values, 1))), {.k = 1}); };
  std::optional<Context> context(ContextOptions{.backend = Backend::cuda});
  use(*context);
  EXPECT_GE(context->pool_bytes(), 2 * values.size());
  context->trim_pool();
  EXPECT_EQ(context->pool_bytes(), 0U);

  use(*context);
  const std::size_t while_kept = free_bytes();
  context.reset();
  EXPECT_GE(free_bytes(), while_kept + values.size());

  cudaMemPool_t default_pool = nullptr;
  std::uint64_t kept = 1;
  must(cudaDeviceGetDefaultMemPool(&default_pool, 0));
  must(cudaMemPoolGetAttribute(default_pool, cudaMemPoolAttrReleaseThreshold, &kept));
  EXPECT_EQ(kept, 0U);
}

// With several cards, a context that came onto a thread as it went back to card 0 would have started that card.
TEST_F(Cuda, AThreadKeepsTheContextThatItHadOrNone) {
  const auto current = [] {
    void* function = dlsym(dlopen("libcuda.so.1", RTLD_LAZY), "cuCtxGetCurrent");
    CUcontext context = nullptr;
    EXPECT_EQ(reinterpret_cast<decltype(&cuCtxGetCurrent)>(function)(&context), CUDA_SUCCESS);
    return context;
  };
  int cards = 0;
  must(cudaGetDeviceCount(&cards));
  const Sample sample = sample_of<float>(100, 2);
  const auto use_last_card = [&] {
    fit(PreparedData(Context({.backend = Backend::cuda, .gpu = cards - 1}), view_of(sample.points)), {.k = 2});
  };
  std::async(std::launch::async, [&] {
    use_last_card();
    EXPECT_EQ(current(), nullptr);
    must(cudaSetDevice(0));
    CUcontext own = current();
    use_last_card();
    EXPECT_EQ(current(), own);
  }).get();
}

TEST_F(Cuda, AViewInTheWrongMemoryOrACardThatIsNotThereIsRefused) {
  const Context context({.backend = Backend::cuda});
  const Sample sample = sample_of<float>(100, 2);
  const OnDevice points(sample.points);
  MatrixView view = points.view;
  view.memory = Memory::host;
  EXPECT_TRUE(refuses("Memory::device", [&] { PreparedData(context, view); }));
  view = view_of(sample.points);
  view.memory = Memory::device;
  EXPECT_TRUE(refuses("Memory::host", [&] { PreparedData(context, view); }));
  EXPECT_TRUE(refuses("there is no GPU 99", [] { Context({.backend = Backend::cuda, .gpu = 99}); }));
}

}  // namespace
}  // namespace kmbench

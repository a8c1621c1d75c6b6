#include "library/core/trace.hpp"

// Some packages of the CUDA Toolkit leave NVTX out.
#if defined(KMBENCH_WITH_CUDA) && __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>

namespace kmbench::engine {
namespace {

nvtxDomainHandle_t trace_domain() {
  static nvtxDomainHandle_t domain = nvtxDomainCreateA("kmbench");
  return domain;
}

}  // namespace

TraceRange::TraceRange(const char* name) {
  nvtxEventAttributes_t event{};
  event.version = NVTX_VERSION;
  event.size = NVTX_EVENT_ATTRIB_STRUCT_SIZE;
  event.messageType = NVTX_MESSAGE_TYPE_ASCII;
  event.message.ascii = name;
  nvtxDomainRangePushEx(trace_domain(), &event);
}

TraceRange::~TraceRange() { nvtxDomainRangePop(trace_domain()); }

}  // namespace kmbench::engine
#else
kmbench::engine::TraceRange::TraceRange(const char* /*name*/) {}
kmbench::engine::TraceRange::~TraceRange() = default;
#endif

// The driver's own functions, for what the runtime cannot do without starting a card.
#pragma once

#include <cuda.h>
#include <dlfcn.h>

namespace kmbench::cuda {

/// Null unless something in this process has loaded the driver, which then stays loaded.
template <class Function>
Function* driver_function(const char* name) {
  void* driver = dlopen("libcuda.so.1", RTLD_LAZY | RTLD_NOLOAD);
  return driver != nullptr ? reinterpret_cast<Function*>(dlsym(driver, name)) : nullptr;
}

}  // namespace kmbench::cuda

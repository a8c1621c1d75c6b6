#pragma once

#ifdef __CUDACC__
#define KMBENCH_HOST_DEVICE __host__ __device__
#else
#define KMBENCH_HOST_DEVICE
#endif

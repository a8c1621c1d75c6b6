// Timed runs of a job from a request's files. Each writes the judged answer to the files that the request names.
#pragma once

#include "bench/worker/protocol.hpp"
#include "kmbench/context.hpp"

namespace kmbench::bench {

Reply run_job(KMeansFactory make, Backend backend, const Request& request);
/// A whole fit, through the library's own calls, on a context that lasts for the request.
Reply run_fit(Backend backend, const Request& request);
Reply run_job(NearestFactory make, Backend backend, const Request& request);

}  // namespace kmbench::bench

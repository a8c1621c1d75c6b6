// Timed runs of a job from a request's files. Each writes the last answer to the files that the request names.
#pragma once

#include "bench/worker/protocol.hpp"

namespace kmbench::bench {

Reply run_job(KMeansFactory make, const Request& request);
Reply run_job(NearestFactory make, const Request& request);

}  // namespace kmbench::bench

// Empty functions around each timed run. `make perf-check` has Callgrind count from one to the other, by name, so the
// build needs nothing from Valgrind.
#pragma once

extern "C" {
[[gnu::noinline]] inline void kmbench_timed_work_begins() { asm volatile("# begins" ::: "memory"); }
[[gnu::noinline]] inline void kmbench_timed_work_ends() { asm volatile("# ends" ::: "memory"); }
}

#include "bench/machine/gpu.hpp"
#include "bench/machine/host.hpp"
#include "tests/unit/helpers.hpp"

namespace kmbench::bench {
namespace {

TEST(ControlGroups, AnAncestorsLimitCounts) {
  const Folder root;
  root.write("proc/self/cgroup", "0::/batch/job\n");
  root.write("sys/fs/cgroup/batch/cpu.max", "250000 100000\n");
  root.write("sys/fs/cgroup/batch/job/cpu.max", "max 100000\n");
  root.write("sys/fs/cgroup/batch/job/memory.max", "1000000\n");
  root.write("sys/fs/cgroup/batch/job/memory.current", "400000\n");
  const GroupLimits limits = group_limits(root.path());
  EXPECT_EQ(limits.cpus, 2.5);
  EXPECT_EQ(limits.bytes, 1000000);
  EXPECT_EQ(limits.free_bytes, 600000);
}

TEST(ControlGroups, TheFirstVersionIsReadToo) {
  const Folder root;
  root.write("proc/self/cgroup", "4:cpu,cpuacct:/\n3:memory:/\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_quota_us", "300000\n");
  root.write("sys/fs/cgroup/cpu,cpuacct/cpu.cfs_period_us", "100000\n");
  EXPECT_EQ(group_limits(root.path()).cpus, 3);
  EXPECT_FALSE(group_limits(root.path()).free_bytes);
}

TEST(ControlGroups, TheFirstVersionWritesNoLimitAsAHugeOne) {
  const Folder root;
  root.write("proc/self/cgroup", "3:memory:/job\n");
  root.write("sys/fs/cgroup/memory/memory.limit_in_bytes", "9223372036854771712\n");
  EXPECT_FALSE(group_limits(root.path()).bytes);
  root.write("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "5000\n");
  EXPECT_EQ(group_limits(root.path()).bytes, 5000);
}

TEST(GpuState, AnIdleCardIsNotThrottled) {
  EXPECT_TRUE(throttle_reasons(0x1).empty());
  EXPECT_EQ(throttle_reasons(0x88), (Strings{"hardware slowdown", "power brake"}));
}

TEST(GpuState, OnlyThrottlingDuringTheVisitCounts) {
  const ThrottledTime before{100, 50};
  EXPECT_TRUE((ThrottledTime{100.01, 50} - before).reasons(1).empty());
  EXPECT_EQ((ThrottledTime{100.5, 50.2} - before).reasons(1), (Strings{"power cap", "heat"}));
}

}  // namespace
}  // namespace kmbench::bench

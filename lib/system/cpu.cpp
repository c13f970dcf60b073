#include "lib/system/cpu.hpp"

#include <sched.h>

#include <bit>

namespace mullion::detail {

CpuMask allowed_cpus() {
  CpuMask mask{};
  if (sched_getaffinity(0, sizeof mask, reinterpret_cast<cpu_set_t*>(mask.data())) != 0) mask.fill(~std::uint64_t{0});
  return mask;
}

int count_cpus(const CpuMask& mask) {
  int count = 0;
  for (const std::uint64_t word : mask) count += std::popcount(word);
  return count;
}

}  // namespace mullion::detail

#pragma once

#include <span>
#include <string>
#include <vector>

#include "lib/shape.hpp"
#include "lib/system/cpu.hpp"

namespace mullion::detail {

/// A machine's NUMA domains and last-level caches, from hwloc. Without hwloc it has none.
class Topology {
 public:
  static bool is_available();

  /// A machine in hwloc's synthetic notation, or this one for an empty `description`.
  explicit Topology(const std::string& description = {});

  /// The locality, on node 0, of a rank that is bound to `cpus`.
  [[nodiscard]] Locality locality_for(const CpuMask& cpus) const;

 private:
  std::vector<CpuMask> numa_domains_;
  std::vector<CpuMask> caches_;
};

/// For each of this machine's PCI devices, as in "0000:c1:00.0": the processors in the smallest part of the machine
/// that has both it and `cpus`. So less is nearer. Without hwloc all are equal.
std::vector<int> distances_to(std::span<const std::string> devices, const CpuMask& cpus);

/// That of the calling thread on this machine.
Locality own_locality();

}  // namespace mullion::detail

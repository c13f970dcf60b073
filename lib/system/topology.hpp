#pragma once

#include <span>
#include <string>
#include <vector>

#include "lib/shape.hpp"
#include "lib/system/cpu.hpp"

namespace mullion::detail {

/// A machine's sockets, NUMA domains and last-level caches, from hwloc. Without hwloc it has none.
class Topology {
 public:
  static bool is_available();

  /// A machine in hwloc's synthetic notation, or this one for an empty `description`.
  explicit Topology(const std::string& description = {});

  /// The locality, on node 0, of a rank that is bound to `cpus`.
  [[nodiscard]] Locality locality_for(const CpuMask& cpus) const;

  /// That of a rank on one of a synthetic machine's cores. There are none if its description was faulty.
  [[nodiscard]] Locality locality_of_core(int index) const { return locality_for(cores_[at(index)]); }
  [[nodiscard]] int cores() const { return static_cast<int>(cores_.size()); }

 private:
  std::vector<CpuMask> cores_;
  std::vector<CpuMask> sockets_;
  std::vector<CpuMask> numa_domains_;
  std::vector<CpuMask> caches_;
};

/// For each of this machine's PCI devices, as in "0000:c1:00.0": the processors in the smallest part of the machine
/// that has both it and `cpus`. So less is nearer. Without hwloc all are equal.
std::vector<int> distances_to(std::span<const std::string> devices, const CpuMask& cpus);

/// That of the calling thread on this machine.
Locality own_locality();

}  // namespace mullion::detail

#include "lib/system/topology.hpp"

#include <unistd.h>
#ifdef MULLION_HAVE_HWLOC
#include <hwloc.h>
#endif

#include <algorithm>
#include <bit>
#include <memory>
#include <utility>

#include "lib/immortal.hpp"

namespace mullion::detail {
namespace {

bool includes(const CpuMask& whole, const CpuMask& part) {
  return std::ranges::equal(whole, part, [](std::uint64_t all, std::uint64_t some) { return (some & ~all) == 0; });
}

// The smallest of `domains` that has all of `cpus`, or null.
const CpuMask* domain_around(const std::vector<CpuMask>& domains, const CpuMask& cpus) {
  const CpuMask* best = nullptr;
  for (const CpuMask& domain : domains) {
    if (includes(domain, cpus) && (best == nullptr || includes(*best, domain))) best = &domain;
  }
  return best;
}

// A domain's first processor, which all of the node's ranks number alike.
int label_of(const CpuMask* domain) {
  if (domain == nullptr) return Locality::several;
  const auto* const word = std::ranges::find_if(*domain, [](std::uint64_t bits) { return bits != 0; });
  return word == domain->end() ? Locality::several
                               : static_cast<int>(word - domain->begin()) * 64 + std::countr_zero(*word);
}

#ifdef MULLION_HAVE_HWLOC
using HwlocTopology = std::unique_ptr<hwloc_topology, void (*)(hwloc_topology_t)>;

// Still to be loaded. Null if hwloc fails.
HwlocTopology start_topology() {
  hwloc_topology_t topology = nullptr;
  if (hwloc_topology_init(&topology) != 0) return {nullptr, hwloc_topology_destroy};
  // Each rank may have a cgroup of its own, and must still see the same machine as the others.
  unsigned long flags = HWLOC_TOPOLOGY_FLAG_WHOLE_SYSTEM;
#if HWLOC_API_VERSION >= 0x20500
  flags |= HWLOC_TOPOLOGY_FLAG_DONT_CHANGE_BINDING;
#endif
  hwloc_topology_set_flags(topology, flags);
  return {topology, hwloc_topology_destroy};
}

CpuMask cpus_of(hwloc_obj_t object) {
  CpuMask cpus{};
  for (unsigned i = 0; std::uint64_t & word : cpus) word = hwloc_bitmap_to_ith_ulong(object->cpuset, i++);
  return cpus;
}

std::vector<CpuMask> domains_of(hwloc_topology_t topology, hwloc_obj_type_t type) {
  std::vector<CpuMask> domains;
  for (hwloc_obj_t object = nullptr; (object = hwloc_get_next_obj_by_type(topology, type, object)) != nullptr;) {
    domains.push_back(cpus_of(object));
  }
  return domains;
}
#endif

}  // namespace

#ifdef MULLION_HAVE_HWLOC
bool Topology::is_available() { return true; }

Topology::Topology(const std::string& description) {
  const HwlocTopology owner = start_topology();
  hwloc_topology* const topology = owner.get();
  if (topology == nullptr) return;
  hwloc_topology_set_all_types_filter(topology, HWLOC_TYPE_FILTER_KEEP_NONE);
  hwloc_topology_set_type_filter(topology, HWLOC_OBJ_L3CACHE, HWLOC_TYPE_FILTER_KEEP_ALL);
  hwloc_topology_set_type_filter(topology, HWLOC_OBJ_PACKAGE, HWLOC_TYPE_FILTER_KEEP_ALL);
  hwloc_topology_set_type_filter(topology, HWLOC_OBJ_GROUP, HWLOC_TYPE_FILTER_KEEP_STRUCTURE);  // It may hold memory.
  if (!description.empty() && hwloc_topology_set_synthetic(topology, description.c_str()) != 0) return;
  if (hwloc_topology_load(topology) != 0) return;
  if (!description.empty()) cores_ = domains_of(topology, HWLOC_OBJ_PU);
  sockets_ = domains_of(topology, HWLOC_OBJ_PACKAGE);
  numa_domains_ = domains_of(topology, HWLOC_OBJ_NUMANODE);
  caches_ = domains_of(topology, HWLOC_OBJ_L3CACHE);
}

std::vector<int> distances_to(std::span<const std::string> devices, const CpuMask& cpus) {
  std::vector<int> distances(devices.size());
  const HwlocTopology topology = start_topology();
  if (!topology) return distances;
  hwloc_topology_set_io_types_filter(topology.get(), HWLOC_TYPE_FILTER_KEEP_ALL);
  hwloc_topology_set_type_filter(topology.get(), HWLOC_OBJ_OS_DEVICE, HWLOC_TYPE_FILTER_KEEP_NONE);
  if (hwloc_topology_load(topology.get()) != 0) return distances;
  std::ranges::transform(devices, distances.begin(), [&](const std::string& id) {
    hwloc_obj* const device = hwloc_get_pcidev_by_busidstring(topology.get(), id.c_str());
    hwloc_obj_t part =
        device != nullptr ? hwloc_get_non_io_ancestor_obj(topology.get(), device) : hwloc_get_root_obj(topology.get());
    while (part->parent != nullptr && !includes(cpus_of(part), cpus)) part = part->parent;
    return hwloc_bitmap_weight(part->cpuset);
  });
  return distances;
}
#else
bool Topology::is_available() { return false; }

Topology::Topology(const std::string& /*description*/) {}

std::vector<int> distances_to(std::span<const std::string> devices, const CpuMask& /*cpus*/) {
  return std::vector<int>(devices.size());
}
#endif

Locality Topology::locality_for(const CpuMask& cpus) const {
  const CpuMask* outer = domain_around(numa_domains_, cpus);
  const CpuMask* inner = domain_around(caches_, cpus);
  if (outer == nullptr || (inner != nullptr && includes(*inner, *outer))) std::swap(outer, inner);
  return {0, label_of(outer), label_of(inner), label_of(domain_around(sockets_, cpus))};
}

// Loading a topology takes milliseconds, and tells a rank that is not bound nothing.
Locality own_locality() {
  const CpuMask cpus = allowed_cpus();
  if (count_cpus(cpus) >= sysconf(_SC_NPROCESSORS_ONLN)) return {};
  static const Immortal<Topology> machine;
  return machine.value.locality_for(cpus);
}

}  // namespace mullion::detail

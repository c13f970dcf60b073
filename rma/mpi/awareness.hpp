#pragma once

#include <dlfcn.h>
#include <mullion/settings.hpp>

#include <algorithm>

#include "lib/device/runtime.hpp"

namespace mullion::detail {

/// Whether MPI may be given pointers to this process's GPU memory.
inline bool mpi_takes_device_memory(const Settings& settings) {
  const GpuAwareMpi chosen = settings.gpu_aware_mpi.value_or(GpuAwareMpi::automatic);
  if (chosen != GpuAwareMpi::automatic) return chosen == GpuAwareMpi::on;
  const DeviceRuntime* const runtime = device_runtime();
  if (runtime == nullptr) return false;
  static const bool says_so = std::ranges::any_of(runtime->mpi_queries(), [](const char* name) {
    auto* const query = reinterpret_cast<int (*)()>(dlsym(RTLD_DEFAULT, name));
    return query != nullptr && query() != 0;
  });
  return says_so;
}

}  // namespace mullion::detail

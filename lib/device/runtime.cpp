#include "lib/device/runtime.hpp"

#include <dlfcn.h>
#include <link.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "lib/immortal.hpp"
#include "lib/text.hpp"

namespace mullion::detail {
namespace {

struct Vendor {
  std::string_view library;  // without which no pointer can be that vendor's
  std::string_view plugin;   // of ours; empty if there is none for it
};

// A plugin's name ends in the major version of the library that it needs, so that it never brings in a second one.
constexpr std::array<Vendor, 5> vendors{{{"libmullion_emulator.so", "libmullion_gpu_emulator"},
                                         {"libamdhip64.so", "libmullion_gpu_hip"},
                                         {"libcuda.so", "libmullion_gpu_cuda"},
                                         {"libhsa-runtime64.so", ""},
                                         {"libze_loader.so", ""}}};

constexpr std::array driver_files{"/dev/kfd", "/dev/nvidiactl", "/dev/dxg", "/sys/module/i915", "/sys/module/xe"};

// It grows whenever the process loads a library.
std::uint64_t libraries_loaded() {
  std::uint64_t count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* first, std::size_t /*size*/, void* result) {
        *static_cast<std::uint64_t*>(result) = first->dlpi_adds;
        return 1;
      },
      &count);
  return count;
}

// What follows the library's name in its file's, as in ".5.2". Empty if it is not loaded.
std::optional<std::string> version_loaded(const Vendor& vendor) {
  using Search = std::pair<std::string_view, std::optional<std::string>>;
  Search search{vendor.library, std::nullopt};
  dl_iterate_phdr(
      [](dl_phdr_info* library, std::size_t /*size*/, void* state) {
        auto& [name, version] = *static_cast<Search*>(state);
        std::string_view file = library->dlpi_name;
        file.remove_prefix(file.rfind('/') + 1);
        if (file.starts_with(name)) version = file.substr(name.size());
        return version ? 1 : 0;
      },
      &search);
  return search.second;
}

void load_plugin(const Vendor& vendor, std::string_view version) {
  Dl_info own{};
  if (vendor.plugin.empty() || version.empty() || dladdr(&vendors, &own) == 0) return;
  const std::string_view path = own.dli_fname;
  const std::string plugin = text(path.substr(0, path.rfind('/') + 1), vendor.plugin,
                                  version.substr(1, version.find('.', 1) - 1), ".so." MULLION_SOVERSION);
  dlopen(plugin.c_str(), RTLD_NOW | RTLD_NODELETE);
}

class GpuDetector {
 public:
  GpuPresence presence() {
    const GpuPresence known = presence_.load(std::memory_order_acquire);  // pairs with the store below
    if (known == GpuPresence::usable || libraries_seen_.load() == libraries_loaded()) return presence_.load();
    const std::lock_guard lock{mutex_};
    const std::uint64_t libraries = libraries_loaded();
    const GpuPresence found = look();
    presence_.store(found, std::memory_order_release);  // pairs with the load above
    libraries_seen_.store(libraries);
    is_known_to_have_no_gpu.store(found == GpuPresence::none);
    return found;
  }

  std::atomic<DeviceRuntime*> runtime{nullptr};

 private:
  [[nodiscard]] GpuPresence look() const {
    const bool has_driver = std::ranges::any_of(driver_files, [](const char* file) { return access(file, F_OK) == 0; });
    if (!has_driver && !version_loaded(vendors.front())) return GpuPresence::none;
    bool has_runtime = false;
    for (const Vendor& vendor : vendors) {
      const std::optional<std::string> version = version_loaded(vendor);
      has_runtime |= version.has_value();
      if (version && runtime == nullptr) load_plugin(vendor, *version);
    }
    if (runtime != nullptr) return GpuPresence::usable;
    return has_runtime ? GpuPresence::foreign : GpuPresence::dormant;
  }

  std::mutex mutex_;
  std::atomic<GpuPresence> presence_{GpuPresence::none};
  std::atomic<std::uint64_t> libraries_seen_{0};
};

GpuDetector& detector() {
  static Immortal<GpuDetector> instance;
  return instance.value;
}

}  // namespace

std::atomic<bool> is_known_to_have_no_gpu{false};

GpuPresence gpu_presence() { return may_have_gpu() ? detector().presence() : GpuPresence::none; }

DeviceRuntime* device_runtime() { return gpu_presence() == GpuPresence::usable ? detector().runtime.load() : nullptr; }

void register_device_runtime(DeviceRuntime& runtime) {
  detector().runtime = &runtime;
  is_known_to_have_no_gpu = false;
}

}  // namespace mullion::detail

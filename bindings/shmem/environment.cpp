#include "bindings/shmem/environment.hpp"

#include <cstdio>
#include <cstdlib>

#include "bindings/shmem/core.hpp"
#include "lib/settings/values.hpp"

namespace mullion::detail::shmem {
namespace {

const char* variable(std::string_view name) {
  const char* const value = std::getenv(text("SHMEM_", name).c_str());
  return value != nullptr ? value : std::getenv(text("SMA_", name).c_str());
}

// The specification ignores whatever follows the unit.
std::size_t size_in(const char* typed) {
  const std::string value = tidy(typed != nullptr ? typed : "");
  const std::size_t unit = value.find_first_of("kmgt");
  const auto bytes = value.empty() ? 0 : parse_bytes(value.substr(0, unit != std::string::npos ? unit + 1 : unit));
  if (!bytes) {
    fail(ErrorCode::bad_setting, "SHMEM_SYMMETRIC_SIZE is ", quoted(typed),
         ", but takes a number and a binary unit (k, m, g or t), as in 512m, up to 65536t");
  }
  return *bytes;
}

}  // namespace

Environment Environment::read() {
  return {variable("VERSION") != nullptr, variable("INFO") != nullptr, variable("DEBUG") != nullptr,
          size_in(variable("SYMMETRIC_SIZE"))};
}

void Environment::print(std::size_t heap_capacity) const {
  if (version || info || debug)
    std::printf("%s, OpenSHMEM %d.%d\n", SHMEM_VENDOR_STRING, SHMEM_MAJOR_VERSION, SHMEM_MINOR_VERSION);
  if (info) {
    std::puts(
        "SHMEM_VERSION         If set, the version is printed at the start.\n"
        "SHMEM_INFO            If set, this text is printed at the start.\n"
        "SHMEM_DEBUG           If set, an allocation or a split that fails says why.\n"
        "SHMEM_SYMMETRIC_SIZE  Bytes, as in 512m. Needed only for a heap beyond the machine's memory, since it grows.");
  }
  if (info || debug) std::printf("The symmetric heap can grow to %s.\n", bytes_text(heap_capacity).c_str());
  std::fflush(stdout);
}

}  // namespace mullion::detail::shmem

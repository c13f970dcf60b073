#include "bindings/shim/loader.hpp"

#include <dlfcn.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "bindings/shim/launcher.hpp"
#include "bindings/shim/linkage.hpp"

namespace mullion::detail {
namespace {

constexpr const char* core_file = "libmullion.so." MULLION_SOVERSION;
constexpr const char* refusal = "mullion: leaving all calls to MPI";

// The one that the program has, or else the one beside this library.
void* open_core() {
  if (void* const loaded = dlopen(core_file, RTLD_LAZY | RTLD_NOLOAD)) return loaded;
  std::array<char, PATH_MAX + NAME_MAX> path{};
  if (realpath(library_of(core_file), path.data()) == nullptr) return dlopen(core_file, RTLD_LAZY);
  std::memcpy(std::strrchr(path.data(), '/') + 1, core_file, std::strlen(core_file) + 1);
  return dlopen(path.data(), RTLD_LAZY);
}

}  // namespace

DropInStart* load_drop_in() {
  const void* const theirs = next_in_link_order(mpi_landmark);
  if (theirs == nullptr) return nullptr;  // a serial stand-in for MPI
  void* const core = open_core();
  void* const start = core != nullptr ? dlsym(core, "mullion_start_drop_in") : nullptr;
  if (start == nullptr) {
    std::fprintf(stderr, "%s: %s\n", refusal, dlerror());  // on any rank, since it may be this host's fault alone
    return nullptr;
  }
  const void* const ours = dlsym(core, mpi_landmark);
  if (ours == nullptr || ours == theirs) return reinterpret_cast<DropInStart*>(start);
  if (may_be_first_rank()) {
    std::fprintf(stderr,
                 "%s: this program uses %s, but Mullion was built for %s; build it with this program's mpicxx\n",
                 refusal, library_of(theirs), library_of(ours));
  }
  return nullptr;
}

}  // namespace mullion::detail

#include "bindings/pmpi/linkage.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <memory>
#include <span>
#include <string_view>

namespace mullion::detail {
namespace {

const char* library_of(const void* address) {
  Dl_info info{};
  return address != nullptr && dladdr(address, &info) != 0 ? info.dli_fname : "";
}

// As the launcher says, since a strange MPI cannot be asked.
bool may_be_first_rank() {
  for (const char* const variable : {"OMPI_COMM_WORLD_RANK", "PMI_RANK", "PMIX_RANK", "SLURM_PROCID"}) {
    if (const char* const rank = std::getenv(variable)) return std::string_view{rank} == "0";
  }
  return true;
}

}  // namespace

void* next_in_link_order(const char* name) { return dlsym(RTLD_NEXT, name); }

bool check_programs_mpi() {
  static constexpr const char* landmark = "PMPI_Get_library_version";
  const std::unique_ptr<void, int (*)(void*)> self{dlopen(library_of(&landmark), RTLD_LAZY | RTLD_NOLOAD), dlclose};
  const void* const ours = self ? dlsym(self.get(), landmark) : nullptr;
  const void* const theirs = dlsym(RTLD_DEFAULT, landmark);
  if (ours == nullptr || ours == theirs) return true;
  if (may_be_first_rank()) {
    std::fprintf(stderr,
                 "mullion: leaving all calls to MPI: this program uses %s, but Mullion was built for %s; build it with "
                 "this program's mpicxx\n",
                 library_of(theirs), library_of(ours));
  }
  return false;
}

bool is_in_fortran_layer(const void* code) {
  const auto search = [](dl_phdr_info* library, std::size_t /*size*/, void* sought) {
    const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(sought) - library->dlpi_addr;
    const auto holds = [offset](const auto& part) {
      return part.p_type == PT_LOAD && offset - part.p_vaddr < part.p_memsz;
    };
    if (std::ranges::none_of(std::span{library->dlpi_phdr, library->dlpi_phnum}, holds)) return 0;
    std::string_view file = library->dlpi_name;
    file.remove_prefix(file.rfind('/') + 1);
    constexpr std::array<std::string_view, 4> marks{"_mpifh", "_usempi", "libmpifort", "libmpichfort"};
    return std::ranges::any_of(marks,
                               [file](std::string_view mark) { return file.find(mark) != std::string_view::npos; })
               ? 1
               : -1;
  };
  return dl_iterate_phdr(search, const_cast<void*>(code)) == 1;
}

}  // namespace mullion::detail

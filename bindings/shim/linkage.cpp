#include "bindings/shim/linkage.hpp"

#include <dlfcn.h>
#include <link.h>

#include <algorithm>
#include <cstring>
#include <span>

namespace mullion::detail {
namespace {

void* symbol_in(const char* library, const char* name) {
  void* const handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) return nullptr;
  void* const symbol = dlsym(handle, name);
  dlclose(handle);
  return symbol;
}

constexpr const char* report_library = "libmullion_report.";

}  // namespace

// Unlike dladdr(), this searches no table of symbols.
const char* library_of(const void* address) {
  const auto search = [](dl_phdr_info* library, std::size_t /*size*/, void* state) {
    const void*& sought = *static_cast<const void**>(state);
    const std::uintptr_t offset = reinterpret_cast<std::uintptr_t>(sought) - library->dlpi_addr;
    const auto holds = [offset](const auto& part) {
      return part.p_type == PT_LOAD && offset - part.p_vaddr < part.p_memsz;
    };
    if (std::ranges::none_of(std::span{library->dlpi_phdr, library->dlpi_phnum}, holds)) return 0;
    sought = library->dlpi_name;
    return 1;
  };
  return dl_iterate_phdr(search, static_cast<void*>(&address)) == 1 ? static_cast<const char*>(address) : "";
}

bool is_in(const void* address, std::initializer_list<const char*> marks) {
  const char* const path = library_of(address);
  const char* const slash = std::strrchr(path, '/');
  const char* const file = slash != nullptr ? slash : path;
  return std::ranges::any_of(marks, [file](const char* mark) { return std::strstr(file, mark) != nullptr; });
}

void* next_in_link_order(const char* name) {
  if (void* const next = dlsym(RTLD_NEXT, name)) return next;
  for (const link_map* library = _r_debug.r_map; library != nullptr; library = library->l_next) {
    if (const void* const landmark = symbol_in(library->l_name, mpi_landmark)) {
      return symbol_in(library_of(landmark), name);
    }
  }
  return nullptr;
}

void* next_in_any_library(const char* name) {
  if (void* const next = dlsym(RTLD_NEXT, name)) return next;
  for (const link_map* library = _r_debug.r_map; library != nullptr; library = library->l_next) {
    void* const found = symbol_in(library->l_name, name);
    if (found != nullptr && library_of(found) != library_of(report_library)) return found;
  }
  return nullptr;
}

// A program that takes a function's address may have an entry for it that only stands for the first definition.
bool is_defined_earlier(const char* name) {
  void* const first = dlsym(RTLD_DEFAULT, name);
  Dl_info info{};
  void* symbol = nullptr;
  return first != nullptr && library_of(first) != library_of(mpi_landmark) && !is_in(first, {report_library}) &&
         dladdr1(first, &info, &symbol, RTLD_DL_SYMENT) != 0 && symbol != nullptr &&
         static_cast<const ElfW(Sym)*>(symbol)->st_shndx != SHN_UNDEF;
}

// The report's library calls the shim by an MPI_ name wherever its own caller is to be served.
Caller caller_at(const void* code) {
  if (is_in(code, {"_mpifh", "_usempi", "libmpifort", "libmpichfort"})) return Caller::fortran_layer;
  const bool is_internal = is_in(code, {"libmpi.", "libmpich.", "mca_", "libmullion.", report_library});
  return is_internal ? Caller::mpi_or_mullion : Caller::other;
}

}  // namespace mullion::detail

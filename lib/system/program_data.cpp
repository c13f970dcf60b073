#include "lib/system/program_data.hpp"

#include <link.h>

#include <algorithm>

#include "lib/system/pages.hpp"

namespace mullion::detail {
namespace {

// The loader protects the whole pages at the start of a writable segment once it has relocated them.
ProgramData data_in(const dl_phdr_info& object) {
  const std::span headers{object.dlpi_phdr, object.dlpi_phnum};
  const auto protection = std::ranges::find(headers, ElfW(Word){PT_GNU_RELRO}, &ElfW(Phdr)::p_type);
  ProgramData data;
  for (const ElfW(Phdr) & header : headers) {
    if (header.p_type != PT_LOAD) continue;
    std::size_t begin = header.p_vaddr;
    const std::size_t end = round_up(begin + header.p_memsz, alignof(std::max_align_t));
    if (protection != headers.end() && protection->p_vaddr - begin < header.p_memsz)
      begin = protection->p_vaddr + protection->p_memsz;
    begin -= begin % page_size();
    if (begin >= end) continue;
    ((header.p_flags & PF_W) != 0 ? data.variables : data.constants)
        .emplace_back(reinterpret_cast<std::byte*>(object.dlpi_addr + begin), end - begin);  // NOLINT(*-int-to-ptr)
  }
  return data;
}

}  // namespace

// The executable comes first.
ProgramData ProgramData::find() {
  dl_phdr_info executable{};
  dl_iterate_phdr([](dl_phdr_info* object, std::size_t /*size*/,
                     void* first) { return *static_cast<dl_phdr_info*>(first) = *object, 1; },
                  &executable);
  return data_in(executable);
}

}  // namespace mullion::detail

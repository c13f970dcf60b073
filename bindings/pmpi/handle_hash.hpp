#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace mullion::detail {

/// A handle is an int in MPICH and a pointer in Open MPI.
template <class Handle>
std::uintptr_t bits_of_handle(Handle handle) {
  return std::bit_cast<std::conditional_t<std::is_pointer_v<Handle>, std::uintptr_t, std::uint32_t>>(handle);
}

/// Its low bits are as good as any.
template <class Handle>
std::size_t hash_of_handle(Handle handle) {
  return (bits_of_handle(handle) * 0x9e3779b97f4a7c15U) >> 32U;
}

}  // namespace mullion::detail

#pragma once

#include <mullion/detail/remote.hpp>

#include <array>
#include <bit>
#include <cstring>

#include "bindings/shmem/core.hpp"

// Accesses to the heaps of a node, by loads, stores and the processor's atomics. Each leaves all other cases to
// core.hpp.
namespace mullion::detail::shmem {

/// Null unless the bytes lie in the first `limit` of a heap that this process maps.
[[gnu::always_inline]] inline std::byte* near(const void* address, std::size_t bytes, int pe,
                                              const std::atomic<std::size_t>& limit = near_heap.bytes) {
  const std::size_t offset =
      reinterpret_cast<std::uintptr_t>(address) - reinterpret_cast<std::uintptr_t>(near_heap.base);
  const std::size_t end = limit.load(std::memory_order_relaxed);
  if (offset >= end || bytes > end - offset || static_cast<unsigned>(pe) >= static_cast<unsigned>(near_heap.pes))
    return nullptr;
  std::byte* const base = near_heap.bases[pe];
  return base != nullptr ? base + offset : nullptr;
}

/// A program may spin on any call that reads. The PE that it waits for may first need this one's progress in MPI.
[[gnu::always_inline]] inline void note_read() {
  [[gnu::tls_model("initial-exec")]] static thread_local unsigned reads = 0;
  if (++reads % 1024 == 0) [[unlikely]] {
    poll();
  }
}

/// One load and one store for a word, which its reader may be waiting for.
[[gnu::always_inline]] inline void copy_near(void* to, const void* from, std::size_t bytes) {
  if (bytes == sizeof(std::uint64_t)) return void(std::memmove(to, from, sizeof(std::uint64_t)));
  if (bytes == sizeof(std::uint32_t)) return void(std::memmove(to, from, sizeof(std::uint32_t)));
  move_bytes(to, from, bytes);
}

template <std::size_t Size>
std::byte* near_block(const void* address, std::size_t count, int pe) {
  return count - 1 < SIZE_MAX / Size ? near(address, count * Size, pe) : nullptr;
}

template <std::size_t Size>
void put_block(Call call, void* to, const void* from, std::size_t count, int pe, Mode mode) {
  std::byte* const mapped = near_block<Size>(to, count, pe);
  mapped != nullptr ? copy_near(mapped, from, count * Size) : put(call, to, from, {count, Size}, pe, mode);
}

template <std::size_t Size>
void get_block(Call call, void* to, const void* from, std::size_t count, int pe, Mode mode) {
  note_read();
  const std::byte* const mapped = near_block<Size>(from, count, pe);
  mapped != nullptr ? copy_near(to, mapped, count * Size) : get(call, to, from, {count, Size}, pe, mode);
}

template <std::size_t Size>
[[gnu::noinline]] void put_block_with_signal(Call call, void* to, const void* from, std::size_t count, Flag flag,
                                             int pe) {
  std::byte* const mapped = near_block<Size>(to, count, pe);
  auto* const word =
      reinterpret_cast<std::uint64_t*>(near(flag.address, sizeof flag.value, pe, near_heap.bytes_with_atomics));
  if (mapped == nullptr || word == nullptr || (flag.op != SHMEM_SIGNAL_SET && flag.op != SHMEM_SIGNAL_ADD))
    return put_with_signal(call, to, from, {count, Size}, flag, pe);
  copy_near(mapped, from, count * Size);
  // Both pair with the load in Flags::holds().
  flag.op == SHMEM_SIGNAL_ADD ? void(std::atomic_ref{*word}.fetch_add(flag.value, std::memory_order_release))
                              : std::atomic_ref{*word}.store(flag.value, std::memory_order_release);
}

template <class T>
[[gnu::noinline]] void put_far(Call call, T* to, T value, int pe) {
  put(call, to, &value, {1, sizeof value}, pe, Mode::blocking);
}

template <class T>
void put_one(Call call, T* to, T value, int pe) {
  std::byte* const mapped = near(to, sizeof value, pe);
  mapped != nullptr ? void(std::memcpy(mapped, &value, sizeof value)) : put_far(call, to, value, pe);
}

template <class T>
T get_one(Call call, const T* from, int pe) {
  T value;
  note_read();
  const std::byte* const mapped = near(from, sizeof value, pe);
  mapped != nullptr ? void(std::memcpy(&value, mapped, sizeof value))
                    : get(call, &value, from, {1, sizeof value}, pe, Mode::blocking);
  return value;
}

/// An atomic on the bits of `*target`. `result` may be null.
template <AtomicOp Operation, class T>
[[gnu::always_inline]] inline void update_one(Call call, const T* target, T* result, int pe, Mode mode, T value = {},
                                              T expected = {}) {
  using Word = std::conditional_t<sizeof(T) == sizeof(std::uint32_t), std::uint32_t, std::uint64_t>;
  if (result != nullptr) note_read();
  auto* const word = reinterpret_cast<Word*>(near(target, sizeof(T), pe, near_heap.bytes_with_atomics));
  if (word == nullptr || reinterpret_cast<std::uintptr_t>(word) % sizeof(T) != 0) [[unlikely]] {
    const std::array operands{value, expected};
    return update(call, Operation, std::as_writable_bytes(std::span{const_cast<T*>(target), 1}), operands.data(),
                  result, pe, mode);
  }
  const Word seen = update_element(*word, Operation, std::bit_cast<Word>(value), std::bit_cast<Word>(expected)).seen;
  if (result != nullptr) *result = std::bit_cast<T>(seen);
}

template <AtomicOp Operation, class T>
void apply_one(Call call, T* target, int pe, T value) {
  update_one<Operation, T>(call, target, nullptr, pe, Mode::detached, value);
}

template <AtomicOp Operation, class T>
T fetch_one(Call call, const T* target, int pe, T value = {}, T expected = {}) {
  T seen;
  update_one<Operation>(call, target, &seen, pe, Mode::blocking, value, expected);
  return seen;
}

}  // namespace mullion::detail::shmem

#pragma once

#include <mullion/device/scope.hpp>

#include <bit>
#include <cstddef>
#include <type_traits>

// Copies and atomics on memory that other GPUs use.
namespace mullion::detail::kernel {

enum class Way : std::uint8_t { put, get };

/// Only the remote end passes the caches. The other may be shared memory, or a thread's own.
template <Way W, class Word>
__device__ __forceinline__ void copy_words(std::byte* to, const std::byte* from, std::size_t bytes, Crew crew) {
  for (std::size_t at = crew.member() * sizeof(Word); at < bytes; at += crew.size() * sizeof(Word)) {
    auto* const target = reinterpret_cast<Word*>(to + at);
    const auto* const source = reinterpret_cast<const Word*>(from + at);
    if constexpr (W == Way::put) store_fresh(target, *source);
    if constexpr (W == Way::get) *target = load_fresh(source);
  }
}

template <Way W, class Word>
__device__ __forceinline__ void copy_by(std::byte* to, const std::byte* from, std::size_t bytes, Crew crew) {
  const std::size_t gap = (0 - reinterpret_cast<std::uintptr_t>(to)) % sizeof(Word);
  const std::size_t head = gap < bytes ? gap : bytes;
  const std::size_t tail = bytes - (bytes - head) % sizeof(Word);
  copy_words<W, std::uint8_t>(to, from, head, crew);
  copy_words<W, Word>(to + head, from + head, tail - head, crew);
  copy_words<W, std::uint8_t>(to + tail, from + tail, bytes - tail, crew);
}

/// By the widest words for which both ends are aligned alike.
template <Way W>
__device__ __forceinline__ void copy(void* to, const void* from, std::size_t bytes, Crew crew) {
  const std::uintptr_t apart = reinterpret_cast<std::uintptr_t>(to) ^ reinterpret_cast<std::uintptr_t>(from);
  auto* const target = static_cast<std::byte*>(to);
  const auto* const source = static_cast<const std::byte*>(from);
  if (apart % 16 == 0) return copy_by<W, Vector>(target, source, bytes, crew);
  if (apart % 8 == 0) return copy_by<W, std::uint64_t>(target, source, bytes, crew);
  if (apart % 4 == 0) return copy_by<W, std::uint32_t>(target, source, bytes, crew);
  copy_words<W, std::uint8_t>(target, source, bytes, crew);
}

template <std::size_t Bytes>
using WordOf = std::conditional_t<
    Bytes % 8 == 0, std::uint64_t,
    std::conditional_t<Bytes % 4 == 0, std::uint32_t, std::conditional_t<Bytes % 2 == 0, std::uint16_t, std::uint8_t>>>;

/// Replaces an element by `function(element)`, atomically, and returns what was there. One of 8 or 16 bits goes by way
/// of the word around it.
template <class T, class Function>
__device__ __forceinline__ T update(T* element, Function function) {
  using Bits = WordOf<sizeof(T)>;
  using Word = std::conditional_t<sizeof(T) == 8, std::uint64_t, std::uint32_t>;
  const auto skew = static_cast<unsigned>(reinterpret_cast<std::uintptr_t>(element) % sizeof(Word));
  auto* const word = reinterpret_cast<Word*>(reinterpret_cast<std::byte*>(element) - skew);
  for (Word expected = load_fresh(word);;) {
    const auto before = static_cast<Bits>(expected >> (8 * skew));
    const auto after = std::bit_cast<Bits>(static_cast<T>(function(std::bit_cast<T>(before))));
    const Word seen =
        compare_and_swap<Word>(word, expected, expected ^ (static_cast<Word>(before ^ after) << (8 * skew)));
    if (seen == expected) return std::bit_cast<T>(before);
    expected = seen;
  }
}

}  // namespace mullion::detail::kernel

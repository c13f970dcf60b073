#pragma once

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <string_view>

namespace mullion::detail {

/// FNV-1a, which unlike std::hash is the same in every process.
inline std::uint32_t hash_of(std::span<const std::byte> bytes) {
  return std::accumulate(bytes.begin(), bytes.end(), 2166136261U, [](std::uint32_t hash, std::byte byte) {
    return (hash ^ static_cast<std::uint32_t>(byte)) * 16777619U;
  });
}

inline std::uint32_t hash_of(std::string_view text) { return hash_of(std::as_bytes(std::span{text})); }

/// The id of the n-th thing that is made from the one with the id `parent`. This is SplitMix64's mixing.
constexpr std::uint64_t derived_id(std::uint64_t parent, std::uint64_t n) {
  std::uint64_t bits = parent + n * 0x9e3779b97f4a7c15U;
  bits = (bits ^ (bits >> 30U)) * 0xbf58476d1ce4e5b9U;
  bits = (bits ^ (bits >> 27U)) * 0x94d049bb133111ebU;
  return bits ^ (bits >> 31U);
}

}  // namespace mullion::detail

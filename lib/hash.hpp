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

}  // namespace mullion::detail

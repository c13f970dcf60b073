#pragma once

#include <mullion/buffer.hpp>
#include <mullion/detail/region.hpp>

#include <array>
#include <atomic>
#include <bit>
#include <cstring>
#include <utility>
#include <vector>

namespace mullion {

template <Element T>
class Region;

/// One rank's part of a region, as any rank of the team sees it. It keeps the region alive. Nothing here is collective,
/// and an access outside the part is an Error that has touched nothing.
template <Element T>
class Remote {
 public:
  /// A remote that tests false.
  Remote() = default;

  explicit operator bool() const noexcept { return part_.region != nullptr; }

  /// The rank that owns the part.
  [[nodiscard]] int rank() const { return part_.rank; }

  /// Elements in the part.
  [[nodiscard]] std::size_t size() const { return part_.count; }

  /// The part's first element, if plain loads and stores reach it, as they do within a node; otherwise null.
  [[nodiscard]] T* direct() const { return part_.reaches(0, 0) ? reinterpret_cast<T*>(part_.address) : nullptr; }

  /// Writes one element. It is visible at the target on return.
  void put(Count offset, const T& value) const {
    if (!part_.reaches(offset, 1)) [[unlikely]] {
      return detail::put_bytes(part_, offset, std::as_bytes(std::span{&value, 1}));
    }
    std::memcpy(part_.address + offset.value() * sizeof(T), &value, sizeof(T));
    std::atomic_thread_fence(std::memory_order_release);  // pairs with the fence in get() of a later write
  }

  /// Writes `values` from `offset` on. They are visible at the target, and may be reused, on return.
  template <InputBuffer B>
  requires std::same_as<detail::ElementOf<B>, T>
  void put(Count offset, const B& values) const {
    detail::put_bytes(part_, offset, std::as_bytes(detail::elements_of(values)));
  }

  /// Reads one element.
  [[nodiscard]] T get(Count offset) const {
    std::array<std::byte, sizeof(T)> bytes{};
    if (part_.reaches(offset, 1)) [[likely]] {
      std::memcpy(bytes.data(), part_.address + offset.value() * sizeof(T), sizeof(T));
      std::atomic_thread_fence(std::memory_order_acquire);  // pairs with the fence in put() of an earlier write
    } else {
      detail::get_bytes(part_, offset, bytes);
    }
    return std::bit_cast<T>(bytes);
  }

  /// Fills `values` from `offset` on.
  template <OutputBuffer B>
  requires std::same_as<detail::ElementOf<B>, T>
  void get(Count offset, B&& values) const {
    detail::get_bytes(part_, offset, std::as_writable_bytes(detail::elements_of(values)));
  }

  /// Reads `count` elements from `offset` on into a new vector.
  [[nodiscard]] std::vector<T> get(Count offset, Count count) const requires detail::VectorElement<T> {
    detail::check_range("get", part_, offset, count);
    std::vector<T> values(count.value());
    get(offset, values);
    return values;
  }

 private:
  friend class Region<T>;
  explicit Remote(detail::Part part) : part_(std::move(part)) {}

  detail::Part part_;
};

}  // namespace mullion

#pragma once

#include <hip/hip_runtime.h>

#include <algorithm>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <span>

namespace mullion::bench {

inline void must(hipError_t status) {
  if (status == hipSuccess) return;
  std::fprintf(stderr, "the GPU has failed: %s\n", hipGetErrorString(status));
  std::abort();
}

/// Elements in GPU memory. Its copies share them.
template <class T>
class DeviceArray {
 public:
  DeviceArray(std::size_t count, float value) : count_(count) {
    T* start = nullptr;
    must(hipMalloc(&start, count * sizeof(T)));
    memory_.reset(start, [](T* given) { static_cast<void>(hipFree(given)); });
    std::ranges::fill(pinned(), static_cast<T>(value));
    for_each_piece([](std::span<T> piece) {
      must(hipMemcpy(piece.data(), pinned().data(), piece.size_bytes(), hipMemcpyHostToDevice));
    });
  }

  [[nodiscard]] T* data() const { return memory_.get(); }
  [[nodiscard]] std::byte* bytes() const { return reinterpret_cast<std::byte*>(data()); }
  [[nodiscard]] std::span<T> elements() const { return {data(), count_}; }

  [[nodiscard]] bool holds(float value) const {
    bool is_right = true;
    for_each_piece([&](std::span<T> piece) {
      T* const copy = pinned().data();
      must(hipMemcpy(copy, piece.data(), piece.size_bytes(), hipMemcpyDeviceToHost));
      is_right &=
          static_cast<float>(copy[0]) == value && std::memcmp(copy, copy + 1, piece.size_bytes() - sizeof(T)) == 0;
    });
    return is_right;
  }

  /// The same, and it clears the elements, so that the next round must write them anew.
  [[nodiscard]] bool held(float value) const {
    const bool is_right = holds(value);
    must(hipMemset(data(), 0, count_ * sizeof(T)));
    must(hipDeviceSynchronize());
    return is_right;
  }

 private:
  static std::span<T> pinned() {
    constexpr std::size_t count = std::size_t{1} << 20U;
    static T* start = nullptr;
    if (start == nullptr) must(hipHostMalloc(&start, count * sizeof(T)));
    return {start, count};
  }

  template <class Visit>
  void for_each_piece(Visit visit) const {
    for (std::size_t done = 0; done < count_; done += pinned().size())
      visit(elements().subspan(done, std::min(pinned().size(), count_ - done)));
  }

  std::size_t count_;
  std::shared_ptr<T> memory_;
};

}  // namespace mullion::bench

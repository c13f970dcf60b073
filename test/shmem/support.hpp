#pragma once

#include <gmock/gmock.h>
#include <shmem.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>
#include <vector>

// The expected values in this folder follow from the OpenSHMEM 1.5 specification.
namespace mullion::test {

using testing::Each;
using testing::ElementsAre;
using testing::ElementsAreArray;

enum class Memory : std::uint8_t { heap, global };

inline std::size_t at(int index) { return static_cast<std::size_t>(index); }

template <class T>
std::vector<T> copy_of(const T* elements, std::size_t count) {
  return {elements, elements + count};
}

class Shmem : public testing::Test {
 protected:
  ~Shmem() override { shmem_barrier_all(); }

  const int me = shmem_my_pe();
  const int pes = shmem_n_pes();
  const int right = (me + 1) % pes;
  const int left = (me + pes - 1) % pes;
};

/// A test that runs on the symmetric heap, and again on a global variable.
class ShmemOn : public Shmem, public testing::WithParamInterface<Memory> {
 protected:
  ~ShmemOn() override {
    for (void* const block : blocks_) shmem_free(block);
  }

  /// Collective, and a barrier.
  template <class T>
  T* symmetric(std::size_t count, T value = {}) {
    const std::size_t bytes = (count * sizeof(T) / 16 + 1) * 16;
    void* const memory =
        GetParam() == Memory::heap ? blocks_.emplace_back(shmem_malloc(bytes)) : &global.at(used_ += bytes) - bytes;
    std::fill_n(static_cast<T*>(memory), count, value);
    shmem_barrier_all();
    return static_cast<T*>(memory);
  }

 private:
  alignas(16) static inline std::array<std::byte, 8 << 20> global;
  std::size_t used_ = 0;
  std::vector<void*> blocks_;
};

}  // namespace mullion::test

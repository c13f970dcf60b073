#pragma once

#include <gtest/gtest.h>
#include <hip/hip_runtime.h>

#include <memory>
#include <span>
#include <vector>

#include "test/support/model.hpp"

#define EXPECT_GPU(call) EXPECT_EQ(call, hipSuccess)

// What needs the GPU's runtime, and nothing of mullion::gpu.
namespace mullion::test {

inline bool has_gpu() {
  int count = 0;
  return hipGetDeviceCount(&count) == hipSuccess && count > 0;
}

class NeedsGpu : public testing::Test {
 protected:
  void SetUp() override {
    if (!has_gpu()) GTEST_SKIP() << "this machine has no GPU; MULLION_GPU=emulator runs these tests without one";
  }
};

/// Other processes cannot map what comes from a stream's pool.
enum class Source : std::uint8_t { plain, pool };

/// Elements in GPU memory.
template <class T>
class OnDevice {
 public:
  explicit OnDevice(std::span<const T> values, Source source = Source::plain) : size_(values.size()) {
    void* memory = nullptr;
    const std::size_t bytes = values.size_bytes() + 1;
    EXPECT_GPU(source == Source::pool ? hipMallocAsync(&memory, bytes, nullptr) : hipMalloc(&memory, bytes));
    memory_.reset(memory, [](void* start) { EXPECT_GPU(hipFree(start)); });
    EXPECT_GPU(hipMemcpy(memory, values.data(), values.size_bytes(), hipMemcpyHostToDevice));
    EXPECT_GPU(hipStreamSynchronize(nullptr));
  }
  explicit OnDevice(std::size_t count, T value = {}) : OnDevice(std::vector<T>(count, value)) {}

  [[nodiscard]] std::span<T> local() const { return {data(), size_}; }
  [[nodiscard]] T* data() const { return static_cast<T*>(memory_.get()); }

  void copy_to(T* host) const { EXPECT_GPU(hipMemcpy(host, data(), size_ * sizeof(T), hipMemcpyDeviceToHost)); }

  [[nodiscard]] std::vector<T> values() const {
    std::vector<T> copy(size_);
    copy_to(copy.data());
    return copy;
  }

 private:
  std::shared_ptr<void> memory_;
  std::size_t size_;
};

/// Has `run` work on a copy of the model in GPU memory.
template <class Run>
testing::AssertionResult is_right_on_device(Model& model, Run run, Source source = Source::plain) {
  const OnDevice<Word> copy{model.memory(), source};
  model.point_to(copy.data());
  run();
  copy.copy_to(model.memory().data());
  return model.is_right();
}

/// It does not wait for the default stream.
class OwnStream {
 public:
  OwnStream() { EXPECT_GPU(hipStreamCreateWithFlags(&handle_, hipStreamNonBlocking)); }
  OwnStream(const OwnStream&) = delete;
  OwnStream& operator=(const OwnStream&) = delete;
  ~OwnStream() { EXPECT_GPU(hipStreamDestroy(handle_)); }

  [[nodiscard]] hipStream_t get() const { return handle_; }

 private:
  hipStream_t handle_ = nullptr;
};

}  // namespace mullion::test

#pragma once

#include <cstddef>
#include <vector>

#include "bindings/pmpi/packer.hpp"
#include "lib/device/runtime.hpp"

namespace mullion::detail {

/// A buffer as an MPI without GPU support can use it: itself, or if it is in device memory a copy, gaps and all.
class Mirror {
 public:
  /// It is copied only if `blocks` is not 0.
  Mirror(const MpiBuffer& buffer, std::size_t blocks);

  [[nodiscard]] const MpiBuffer& buffer() const { return buffer_; }

  void write_back();

 private:
  void copy(std::byte* to, const std::byte* from) const;

  MpiBuffer buffer_;
  Device device_{};
  std::byte* original_ = nullptr;
  std::vector<std::byte> copy_;
};

}  // namespace mullion::detail

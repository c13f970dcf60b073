#pragma once

#include <fcntl.h>
#include <unistd.h>

namespace mullion::detail {

/// A file or directory, open for reading. The descriptor is negative if it could not be opened.
class File {
 public:
  explicit File(const char* path) : descriptor_(open(path, O_RDONLY | O_CLOEXEC)) {}
  File(const File&) = delete;
  File& operator=(const File&) = delete;
  ~File() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  [[nodiscard]] int descriptor() const { return descriptor_; }

 private:
  int descriptor_;
};

}  // namespace mullion::detail

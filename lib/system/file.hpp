#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

namespace mullion::detail {

/// Whether a file may grow to `bytes`. Beyond the limit the kernel sends a signal.
inline bool may_have_file_of(std::size_t bytes) {
  rlimit limit{};
  return getrlimit(RLIMIT_FSIZE, &limit) != 0 || bytes <= limit.rlim_cur;
}

/// An open file or directory. It tests false if it could not be opened.
class File {
 public:
  File() = default;
  explicit File(const char* path, int access = O_RDONLY) : descriptor_(open(path, access | O_CLOEXEC)) {}
  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  File& operator=(File&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~File() {
    if (descriptor_ >= 0) close(descriptor_);
  }

  /// Zeros in memory, for this user alone. The file has no name, so nothing is left of it however the process ends.
  static File in_memory(std::size_t bytes) {
    File file;
    if (may_have_file_of(bytes)) file.descriptor_ = memfd_create("mullion", MFD_CLOEXEC);
    const bool is_made = file && fchmod(file.descriptor_, S_IRUSR | S_IWUSR) == 0 &&
                         ftruncate(file.descriptor_, static_cast<off_t>(bytes)) == 0;
    return is_made ? std::move(file) : File{};
  }

  /// Such a file of another process's. In another container its number may be a stranger's, whose files stay unopened.
  static File in_memory_of(pid_t process, int descriptor) {
    const std::string path = "/proc/" + std::to_string(process) + "/fd/" + std::to_string(descriptor);
    std::array<char, 32> link{};
    const bool is_ours = readlink(path.c_str(), link.data(), link.size() - 1) > 0 &&
                         std::string_view{link.data()}.starts_with("/memfd:mullion");
    return is_ours ? File{path.c_str(), O_RDWR} : File{};
  }

  explicit operator bool() const { return descriptor_ >= 0; }
  [[nodiscard]] int descriptor() const { return descriptor_; }

 private:
  int descriptor_ = -1;
};

}  // namespace mullion::detail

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
  static File in_memory(std::size_t bytes) { return File{memfd_create("mullion", MFD_CLOEXEC)}.made_private(bytes); }

  /// The same within the bounds of /dev/shm.
  static File in_shared_memory(std::size_t bytes) {
    return File{open("/dev/shm", O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR)}.made_private(bytes);
  }

  /// What another process of this machine needs to open a file, as plain bytes.
  struct Address {
    pid_t process = 0;
    int descriptor = -1;
    dev_t device = 0;
    ino_t inode = 0;
  };

  [[nodiscard]] Address address() const {
    struct stat status {};
    return fstat(descriptor_, &status) == 0 ? Address{getpid(), descriptor_, status.st_dev, status.st_ino} : Address{};
  }

  /// 0 if it is not open.
  [[nodiscard]] std::size_t size() const {
    struct stat status {};
    return fstat(descriptor_, &status) == 0 ? static_cast<std::size_t>(status.st_size) : 0;
  }

  /// In another container, the process's number may be a stranger's or even the caller's. That finds no file.
  static File at(const Address& address) {
    const std::string path = path_to(address.process, address.descriptor);
    struct stat status {};
    const bool is_it =
        stat(path.c_str(), &status) == 0 && status.st_dev == address.device && status.st_ino == address.inode;
    return is_it ? File{path.c_str(), O_RDWR} : File{};
  }

  /// A file that another process made by in_memory(). In another container its number may be a stranger's, whose files
  /// stay unopened.
  static File in_memory_of(pid_t process, int descriptor) {
    const std::string path = path_to(process, descriptor);
    std::array<char, 32> link{};
    const bool is_ours = readlink(path.c_str(), link.data(), link.size() - 1) > 0 &&
                         std::string_view{link.data()}.starts_with("/memfd:mullion");
    return is_ours ? File{path.c_str(), O_RDWR} : File{};
  }

  explicit operator bool() const { return descriptor_ >= 0; }
  [[nodiscard]] int descriptor() const { return descriptor_; }

 private:
  explicit File(int descriptor) : descriptor_(descriptor) {}

  static std::string path_to(pid_t process, int descriptor) {
    return "/proc/" + std::to_string(process) + "/fd/" + std::to_string(descriptor);
  }

  File made_private(std::size_t bytes) && {
    const bool is_made = *this && may_have_file_of(bytes) && fchmod(descriptor_, S_IRUSR | S_IWUSR) == 0 &&
                         ftruncate(descriptor_, static_cast<off_t>(bytes)) == 0;
    return is_made ? std::move(*this) : File{};
  }

  int descriptor_ = -1;
};

}  // namespace mullion::detail

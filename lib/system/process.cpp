#include "lib/system/process.hpp"

#include <poll.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>

#include <array>
#include <cerrno>
#include <csignal>

#include "lib/system/pages.hpp"

namespace mullion::detail {

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

std::uint64_t process_namespace() {
  struct stat status {};
  return stat("/proc/self/ns/pid", &status) == 0 ? status.st_ino : 0;
}

std::uint64_t shared_memory_device() {
  struct stat status {};
  return stat("/dev/shm", &status) == 0 ? status.st_dev : 0;
}

bool has_ended(pid_t process) {
  if (kill(process, 0) != 0) return errno == ESRCH;
#ifdef SYS_pidfd_open
  pollfd handle{static_cast<int>(syscall(SYS_pidfd_open, process, 0)), POLLIN, 0};
  if (handle.fd < 0) return false;
  const bool is_zombie = poll(&handle, 1, 0) > 0;
  close(handle.fd);
  return is_zombie;
#else
  return false;
#endif
}

bool may_map_shared_file_of(std::size_t bytes) {
  constexpr std::size_t spare_bytes = std::size_t{4} << 20U;
  std::array<File, 4> spare_files;
  for (File& file : spare_files) file = File{"/"};
  rlimit space{};
  const bool is_bounded = getrlimit(RLIMIT_AS, &space) == 0 && space.rlim_cur != RLIM_INFINITY;
  return spare_files.back() && may_have_file_of(bytes + spare_bytes) &&
         (!is_bounded || Mapping{bytes + spare_bytes}.data() != nullptr);
}

}  // namespace mullion::detail

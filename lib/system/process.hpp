#pragma once

#include <sys/types.h>

#include <cstddef>
#include <cstdint>
#include <string>

// This process's place and limits, and the lives of others.
namespace mullion::detail {

std::string host_name();

/// Processes of one machine for which this is the same know each other by the same numbers. 0 if it is unknown.
std::uint64_t process_namespace();

/// The same for processes of one machine that see the same /dev/shm.
std::uint64_t shared_memory_device();

/// Whether it has exited, even if its parent has yet to notice.
bool has_ended(pid_t process);

/// Whether this process's limits leave room to open, size and map a shared file of `bytes`, and some to spare.
bool may_map_shared_file_of(std::size_t bytes);

}  // namespace mullion::detail

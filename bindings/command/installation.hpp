#pragma once

#include <filesystem>

namespace mullion::command {

/// The folder with the libraries that belong to this program, wherever its tree has been moved.
inline std::filesystem::path library_folder() {
  const std::filesystem::path programs = std::filesystem::read_symlink("/proc/self/exe").parent_path();
  const std::filesystem::path installed = (programs / MULLION_LIBRARIES_FROM_PROGRAMS).lexically_normal();
  return exists(installed / "libmullion_pmpi.so") ? installed : programs.parent_path() / "lib";  // as it is built
}

}  // namespace mullion::command

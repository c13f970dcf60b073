#pragma once

#include <gtest/gtest.h>
#include <unistd.h>

#include <cstdio>
#include <fstream>
#include <sstream>
#include <string>

namespace mullion::test {

inline std::string contents_of(const std::string& path) {
  std::ostringstream contents;
  contents << std::ifstream{path}.rdbuf();
  return contents.str();
}

/// A file of this process alone, until the end of the scope.
class ScratchFile {
 public:
  explicit ScratchFile(std::string path, const std::string& contents) : path_(std::move(path)) {
    std::ofstream{path_} << contents;
  }
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile() { std::remove(path_.c_str()); }

  /// A name that no other running test has, if `owner` is a process of this one.
  static std::string name_for(const std::string& purpose, int owner = getpid()) {
    return testing::TempDir() + "mullion \"" + purpose + "\" " + std::to_string(owner);
  }

  [[nodiscard]] const std::string& path() const { return path_; }

 private:
  std::string path_;
};

}  // namespace mullion::test

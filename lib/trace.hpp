#pragma once

#include <chrono>
#include <cstdio>
#include <memory>
#include <mutex>
#include <span>
#include <string>

namespace mullion::detail {

/// A timeline of one process, in the JSON that Perfetto opens. The file is whole after every write.
class Trace {
 public:
  struct Span {
    std::string name;  ///< of ours, and so free of what JSON would have to escape
    int track = 0;
    std::chrono::nanoseconds begin{};  ///< since the steady clock's epoch
    std::chrono::nanoseconds length{};
  };

  /// The one trace of this name, which lasts as long as the process. An Error if its file cannot be made.
  static Trace& named(const std::string& name, int process);

  Trace(std::string path, int process);

  /// An Error if the file has no room.
  void write(std::span<const Span> spans);

 private:
  std::string path_;
  int process_;
  std::mutex mutex_;
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
};

}  // namespace mullion::detail

#pragma once

#include <chrono>
#include <cstdio>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>

namespace mullion::detail {

/// A timeline of one process, in the JSON that Perfetto opens. The file is always whole. What is added reaches it
/// when a second or a mebibyte has gathered, or on flush(). Any thread may use it.
class Trace {
 public:
  using Clock = std::chrono::steady_clock;

  /// Later spans are dropped, since viewers cannot open files much larger.
  static constexpr std::size_t most_spans = 2'000'000;

  /// Its texts are ours, and so free of what JSON would have to escape.
  struct Span {
    std::string name;
    int track = 0;                     ///< a GPU's block, or from add_track()
    std::chrono::nanoseconds begin{};  ///< since the clock's epoch
    std::chrono::nanoseconds length{};
    std::string details{};
  };

  /// The one trace of this name, which lasts as long as the process. An Error if its file cannot be made.
  static Trace& named(std::string_view name, int process);

  Trace(std::string path, int process);

  int add_track(std::string_view name);
  void add(const Span& span);

  /// If the file has no room, this says so once, and the trace ends.
  void flush() noexcept;

 private:
  bool write_gathered() noexcept;
  void flush_or_give_up() noexcept;

  std::string path_;
  int process_;
  std::mutex mutex_;  // for all below
  std::unique_ptr<std::FILE, int (*)(std::FILE*)> file_;
  int next_track_ = 1000;
  std::string gathered_;
  std::size_t spans_ = 0;
  std::chrono::nanoseconds last_write_{};
};

}  // namespace mullion::detail

#include "lib/trace.hpp"

#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <map>
#include <utility>

#include "lib/immortal.hpp"
#include "lib/text.hpp"

namespace mullion::detail {
namespace {

constexpr std::string_view json_end = "\n]}\n";
constexpr std::size_t most_gathered = std::size_t{1} << 20U;

// By integers, since the program's locale may write a comma for the point.
std::string microseconds(std::chrono::nanoseconds time) {
  return text(time.count() / 1000, ".", text(1000 + time.count() % 1000).substr(1));
}

std::string label(std::string_view kind, int process, int track, std::string_view name) {
  return text(R"({"ph":"M","name":")", kind, R"(","pid":)", process, R"(,"tid":)", track, R"(,"args":{"name":")", name,
              "\"}}");
}

}  // namespace

Trace& Trace::named(std::string_view name, int process) {
  constexpr std::string_view suffix = ".json";
  if (name.ends_with(suffix)) name.remove_suffix(suffix.size());
  const std::string path = text(name, ".", process, suffix);
  static Immortal<std::pair<std::mutex, std::map<std::string, Trace>>> open;
  const std::lock_guard lock{open.value.first};
  return open.value.second.try_emplace(path, path, process).first->second;
}

Trace::Trace(std::string path, int process)
    : path_(std::move(path)),
      process_(process),
      file_(std::fopen(path_.c_str(), "we"), std::fclose),
      gathered_("{\"traceEvents\":[\n" + label("process_name", process, next_track_, text("rank ", process))) {
  if (file_) std::setvbuf(file_.get(), nullptr, _IONBF, 0);
  if (file_ && write_gathered()) return;
  const std::string reason = std::strerror(errno);
  fail(ErrorCode::bad_setting, "MULLION_TRACE: cannot write ", detail::quoted(path_), ": ", reason);
}

int Trace::add_track(std::string_view name) {
  const std::lock_guard lock{mutex_};
  if (spans_ <= most_spans) gathered_ += ",\n" + label("thread_name", process_, next_track_, name);
  return next_track_++;
}

void Trace::add(const Span& span) {
  const std::lock_guard lock{mutex_};
  if (spans_ > most_spans) return;
  const bool is_full = spans_++ == most_spans;
  gathered_ +=
      text(",\n", R"({"ph":"X","name":")", is_full ? "the trace is full" : span.name, R"(","pid":)", process_,
           R"(,"tid":)", span.track, R"(,"ts":)", microseconds(span.begin), R"(,"dur":)", microseconds(span.length));
  gathered_ += span.details.empty() ? "}" : text(R"(,"args":{"details":")", span.details, "\"}}");
  if (is_full || gathered_.size() > most_gathered || span.begin - last_write_ > std::chrono::seconds{1}) {
    flush_or_give_up();
  }
}

void Trace::flush() noexcept {
  const std::lock_guard lock{mutex_};
  flush_or_give_up();
}

void Trace::flush_or_give_up() noexcept {
  if (gathered_.empty()) return;
  const long end = std::ftell(file_.get());
  if (write_gathered()) return;
  std::fprintf(stderr, "mullion: MULLION_TRACE: the trace of rank %d ends here: %s\n", process_, std::strerror(errno));
  spans_ = most_spans + 1;
  if (ftruncate(fileno(file_.get()), end) == 0 && std::fseek(file_.get(), end, SEEK_SET) == 0) write_gathered();
}

// The next write starts where the ending does.
bool Trace::write_gathered() noexcept {
  const auto put = [&](std::string_view part) {
    return std::fwrite(part.data(), 1, part.size(), file_.get()) == part.size();
  };
  const bool is_written =
      put(gathered_) && put(json_end) && std::fseek(file_.get(), -std::ssize(json_end), SEEK_CUR) == 0;
  gathered_.clear();
  last_write_ = Clock::now().time_since_epoch();
  return is_written;
}

}  // namespace mullion::detail

#include "lib/trace.hpp"

#include <cerrno>
#include <map>
#include <system_error>
#include <utility>

#include "lib/immortal.hpp"
#include "lib/text.hpp"

namespace mullion::detail {
namespace {

constexpr std::string_view json_end = "\n]}\n";

// By integers, since the program's locale may write a comma for the point.
std::string microseconds(std::chrono::nanoseconds time) {
  return text(time.count() / 1000, ".", text(1000 + time.count() % 1000).substr(1));
}

[[noreturn]] void refuse_trace(const std::string& path) {
  const std::string reason = std::generic_category().message(errno);
  fail(ErrorCode::bad_setting, "MULLION_TRACE: cannot write ", detail::quoted(path), ": ", reason);
}

}  // namespace

Trace& Trace::named(const std::string& name, int process) {
  static Immortal<std::pair<std::mutex, std::map<std::string, Trace>>> open;
  const std::lock_guard lock{open.value.first};
  return open.value.second.try_emplace(name, text(name, ".", process, ".json"), process).first->second;
}

Trace::Trace(std::string path, int process)
    : path_(std::move(path)), process_(process), file_(std::fopen(path_.c_str(), "we"), std::fclose) {
  const std::string empty = text("{\"traceEvents\":[\n", R"({"ph":"M","name":"process_name","pid":)", process,
                                 R"(,"args":{"name":"rank )", process, "\"}}", json_end);
  if (!file_ || std::fputs(empty.c_str(), file_.get()) < 0 || std::fflush(file_.get()) != 0) refuse_trace(path_);
}

void Trace::write(std::span<const Span> spans) {
  std::string events;
  for (const Span& span : spans) {
    events += text(",\n", R"({"ph":"X","name":")", span.name, R"(","pid":)", process_, R"(,"tid":)", span.track,
                   R"(,"ts":)", microseconds(span.begin), R"(,"dur":)", microseconds(span.length), "}");
  }
  events += json_end;
  const std::lock_guard lock{mutex_};
  if (std::fseek(file_.get(), -std::ssize(json_end), SEEK_END) != 0 || std::fputs(events.c_str(), file_.get()) < 0 ||
      std::fflush(file_.get()) != 0) {
    refuse_trace(path_);
  }
}

}  // namespace mullion::detail

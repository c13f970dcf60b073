#include "lib/settings/tuning_file.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <algorithm>
#include <cerrno>
#include <cstring>

#include "lib/settings/values.hpp"
#include "lib/system/file.hpp"

namespace mullion::detail {
namespace {

constexpr std::size_t most_sections = 1024;

std::string place_of(std::string_view path) { return text("tuning file ", detail::quoted(path)); }

// MULLION_TUNE joins rules by the same sign, so a comment starts a line or follows a blank.
std::string_view without_comment(std::string_view line) {
  for (std::size_t sign = line.find('#'); sign != std::string_view::npos; sign = line.find('#', sign + 1)) {
    if (sign == 0 || line[sign - 1] == ' ' || line[sign - 1] == '\t') return line.substr(0, sign);
  }
  return line;
}

class TuningReader {
 public:
  explicit TuningReader(std::string_view path) : path_(path) {}

  TuningFile read(std::string_view contents) {
    for (std::size_t begin = 0; begin < contents.size();) {
      const std::size_t end = std::min(contents.find_first_of("\r\n", begin), contents.size());
      ++line_;
      read_line(tidy(without_comment(trim(contents.substr(begin, end - begin)))), begin);
      begin = end + (contents.substr(end).starts_with("\r\n") ? 2 : 1);
    }
    if (!has_version_) fail(ErrorCode::bad_setting, place_of(path_), " has no settings; `mullion tune` writes one");
    return std::move(file_);
  }

 private:
  [[nodiscard]] std::string place() const { return text(place_of(path_), ", line ", line_); }

  template <class... Pieces>
  [[noreturn]] void refuse(Pieces... pieces) const {
    fail(ErrorCode::bad_setting, place(), ": ", pieces...);
  }

  void read_line(const std::string& line, std::size_t begin) {
    if (line.empty()) return;
    const std::size_t sign = line.find('=');
    const std::string key = tidy(line.substr(0, sign));
    const std::string value = sign != std::string::npos ? tidy(line.substr(sign + 1)) : "";
    if (key == "version") return read_version(value);
    if (!has_version_) refuse("expected `version = ", TuningFile::version, "` first, but found ", detail::quoted(line));
    if (line.front() == '[') return read_heading(line, begin);
    if (key != "channel" && key != "rule" && key != "stream_rule" && key != "leave" && key != "take") {
      refuse(detail::quoted(key), " is not a key; use channel, rule, stream_rule, leave or take, then = and a value");
    }
    if (file_.sections.empty()) refuse("put a heading before this, as in ", TuningFile::heading(8, 2));
    if (value.empty()) refuse(key, " has no value");

    TuningFile::Section& section = file_.sections.back();
    if (key == "channel") return read_channel(section, value);
    TuningText::check(value, place(), key.ends_with("rule") ? TuningText::Fields::all : TuningText::Fields::calls_only);
    std::string& rules = key == "rule"          ? section.rules
                         : key == "stream_rule" ? section.stream_rules
                         : key == "leave"       ? section.leave
                                                : section.take;
    rules += value + "\n";
    if (rules.size() > TuningText::longest) refuse("a section's rules may have ", TuningText::longest, " characters");
  }

  void read_version(const std::string& value) {
    const int version = WholeNumber::parse(value).value_or(0);
    if (version == 0) refuse("the version is ", detail::quoted(value), "; use ", TuningFile::version);
    if (version > TuningFile::version) {
      refuse("version ", version, " is from a later Mullion; this one reads up to version ", TuningFile::version);
    }
    has_version_ = true;
  }

  void read_heading(const std::string& line, std::size_t begin) {
    const std::vector<std::string_view> words = split(line, "[] \t");
    const auto number_of = [&](std::size_t at, std::string_view noun) {
      const bool is_counted = words[at + 1] == noun || words[at + 1] == text(noun, "s");
      return is_counted ? WholeNumber::parse(words[at]).value_or(0) : 0;
    };
    const bool has_form = line.back() == ']' && words.size() == 5 && words[2] == "on";
    const int ranks = has_form ? number_of(0, "rank") : 0;
    const int nodes = has_form ? number_of(3, "node") : 0;
    if (nodes == 0 || ranks < nodes) refuse(detail::quoted(line), " is not a heading like ", TuningFile::heading(8, 2));
    if (file_.section_for(ranks, nodes) != nullptr) refuse(TuningFile::heading(ranks, nodes), " comes twice");
    if (file_.sections.size() == most_sections) refuse("a file may have ", most_sections, " sections");
    file_.sections.push_back({.ranks = ranks, .nodes = nodes, .begin = begin});
  }

  void read_channel(TuningFile::Section& section, const std::string& value) const {
    if (section.channel) refuse("this section has a channel already");
    if (value != "rma" && value != "message") refuse("the channel is ", detail::quoted(value), "; use rma or message");
    section.channel = value == "rma" ? Transport::rma : Transport::message;
  }

  std::string_view path_;
  std::size_t line_ = 0;
  bool has_version_ = false;
  TuningFile file_;
};

}  // namespace

TuningFile TuningFile::parse(std::string_view contents, std::string_view path) {
  if (contents.find('\0') != std::string_view::npos) {
    fail(ErrorCode::bad_setting, place_of(path), " has zero bytes, as UTF-16 does; save it as UTF-8");
  }
  return TuningReader{path}.read(contents);
}

std::string TuningFile::read(const std::string& path) {
  const auto refuse = [&](const std::string& reason) {
    fail(ErrorCode::bad_setting, place_of(path), " cannot be read: ", reason);
  };
  const File file{path.c_str(), O_RDONLY | O_NONBLOCK};
  struct stat status {};
  if (!file || fstat(file.descriptor(), &status) != 0) refuse(std::strerror(errno));
  if (!S_ISREG(status.st_mode)) refuse("it is not a plain file");
  const auto size = static_cast<std::size_t>(status.st_size);
  if (size > most_bytes) refuse(text("it has ", size, " bytes, and may have ", most_bytes));

  std::string contents(size, '\0');
  for (std::size_t done = 0; done < size;) {
    const ssize_t more = ::read(file.descriptor(), &contents[done], size - done);
    if (more <= 0) refuse(more < 0 ? std::strerror(errno) : "it shrank meanwhile");
    done += static_cast<std::size_t>(more);
  }
  return contents;
}

std::string TuningFile::heading(int ranks, int nodes) {
  return text("[", ranks, ranks == 1 ? " rank on " : " ranks on ", nodes, nodes == 1 ? " node]" : " nodes]");
}

const TuningFile::Section* TuningFile::section_for(int ranks, int nodes) const {
  const auto found = std::ranges::find_if(
      sections, [&](const Section& section) { return section.ranks == ranks && section.nodes == nodes; });
  return found != sections.end() ? &*found : nullptr;
}

}  // namespace mullion::detail

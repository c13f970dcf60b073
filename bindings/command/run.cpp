// `mullion run`. The launcher starts it on every host, so it needs no help to set the environment there.
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "bindings/command/commands.hpp"
#include "bindings/command/installation.hpp"
#include "lib/text.hpp"

namespace mullion::command {
namespace {

std::string variable(const char* name) {
  const char* const value = std::getenv(name);
  return value != nullptr ? value : "";
}

void set_list(const char* name, const std::string& first, const std::string& second) {
  setenv(name, detail::text(first, first.empty() || second.empty() ? "" : ":", second).c_str(), 1);
}

}  // namespace

int run(std::span<char* const> words, bool reports) {
  const std::string folder = library_folder();
  std::string library = "libmullion_pmpi.so";
  if (access(detail::text(folder, "/", library).c_str(), R_OK) != 0) {
    detail::fail(ErrorCode::unsupported, "there is no ", library, " in ", detail::quoted(folder));
  }
  if (folder.find_first_of(":;$") != std::string::npos) {
    detail::fail(ErrorCode::unsupported, "the loader cannot take ", detail::quoted(folder),
                 "; move Mullion to a path without : ; or $");
  }
  if (folder.find(' ') == std::string::npos) {
    library = folder + "/" + library;
  } else {  // LD_PRELOAD would split it
    set_list("LD_LIBRARY_PATH", folder, variable("LD_LIBRARY_PATH"));
  }
  set_list("LD_PRELOAD", variable("LD_PRELOAD"), library);  // last, since profilers and sanitizers want to be first
  if (reports) setenv("MULLION_REPORT", "1", 1);

  execvp(words.front(), words.data());
  const int reason = errno;
  std::fprintf(stderr, "mullion: cannot run %s: %s\n", detail::quoted(words.front()).c_str(), std::strerror(reason));
  return reason == ENOENT ? 127 : 126;  // as a shell would
}

}  // namespace mullion::command

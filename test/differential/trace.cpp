#include "test/differential/trace.hpp"

#include <unistd.h>

#include <array>
#include <csignal>
#include <cstdlib>
#include <string_view>

#include "test/differential/text.hpp"

namespace differential::trace {
namespace {

std::string prefix, calls, last_words;
unsigned seconds_to_wait = 0;
std::array<struct sigaction, NSIG> earlier_actions;

void print(std::string_view words) {
  while (!words.empty()) {
    const ssize_t written = write(STDERR_FILENO, words.data(), words.size());
    if (written <= 0) return;
    words.remove_prefix(static_cast<std::size_t>(written));
  }
}

// Signal handlers call this, so it allocates nothing. Ranks often fail together: the first pause keeps the launcher
// from mixing the reason into their calls, and the second lets them print before it ends them.
void report(std::string_view reason) {
  alarm(0);
  std::signal(SIGTERM, SIG_IGN);
  print(calls);
  usleep(200'000);
  const std::array<std::string_view, 5> parts{prefix, "FAILED: ", reason, "\n", last_words};
  for (const std::string_view part : parts) print(part);
  sleep(1);
}

void on_hang(int /*signal*/) {
  report("the last call hangs");
  _exit(1);
}

// What the other ranks passed often explains one rank's failure.
void on_termination(int /*signal*/) {
  print(calls);
  _exit(1);
}

// The MPI's or the sanitizer's handler then adds a backtrace.
void on_crash(int signal) {
  report(signal == SIGSEGV ? "a segmentation fault, perhaps at a guard page" : "a crash");
  sigaction(signal, &earlier_actions[static_cast<std::size_t>(signal)], nullptr);
  if (signal == SIGABRT) raise(signal);  // any other comes again by itself
}

// MPICH calls exit() when one of its assertions fails.
void on_early_exit() {
  int is_finalized = 0;
  MPI_Finalized(&is_finalized);
  if (is_finalized == 0) report("MPI has ended the process");
}

void on_error(MPI_Comm* /*communicator*/, int* code, ...) {
  std::array<char, MPI_MAX_ERROR_STRING> message{};
  int length = 0;
  MPI_Error_string(*code, message.data(), &length);
  fail(text("MPI reports ", message.data()));
}

void handle(int signal, void (*handler)(int)) {
  struct sigaction action {};
  action.sa_handler = handler;
  sigaction(signal, &action, &earlier_actions[static_cast<std::size_t>(signal)]);
}

}  // namespace

void install(int patience) {
  int rank = 0;
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  prefix = text("rank ", rank, ": ");
  seconds_to_wait = static_cast<unsigned>(patience);
  handle(SIGALRM, on_hang);
  handle(SIGTERM, on_termination);
  for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT}) handle(signal, on_crash);
  std::atexit(on_early_exit);
  catch_errors(MPI_COMM_WORLD);
  catch_errors(MPI_COMM_SELF);
}

void catch_errors(MPI_Comm communicator) {
  MPI_Errhandler handler = MPI_ERRHANDLER_NULL;
  MPI_Comm_create_errhandler(on_error, &handler);
  MPI_Comm_set_errhandler(communicator, handler);
  MPI_Errhandler_free(&handler);
}

void restart(const std::string& heading, const std::string& advice) {
  calls.clear();
  last_words = text(prefix, advice, "\n");
  add(heading);
}

void add(const std::string& call) {
  alarm(seconds_to_wait);
  calls += text(prefix, call, "\n");
}

std::size_t mark() { return calls.size(); }
void rewind(std::size_t mark) { calls.resize(mark); }

void fail(const std::string& reason) {
  report(reason);
  _exit(1);
}

}  // namespace differential::trace

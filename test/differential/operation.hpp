#pragma once

#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "test/differential/buffer.hpp"
#include "test/differential/call.hpp"
#include "test/differential/persistent_names.hpp"
#include "test/differential/text.hpp"
#include "test/differential/trace.hpp"

namespace differential {

// The bytes that one rank sends to another. They are new each time that a persistent request is started.
struct Message {
  Random contents;
  int size;

  Bytes in_round(int round) const { return contents.at(round).bytes(static_cast<std::size_t>(size)); }
};

// What the status of a receive must say.
struct Envelope {
  int source, tag, bytes;
};

// A call with all that must outlive it: its buffers, its request, and how to load its inputs and check its results.
class Operation : public Call {
 public:
  using Action = std::function<void(int round)>;

  using Call::Call;
  Operation(const Operation&) = delete;
  Operation& operator=(const Operation&) = delete;

  // These give the operation something to own. The trace lists buffers in this order.
  Buffer& keep(Buffer buffer) { return buffers_.emplace_back(std::move(buffer)); }
  template <class T, class... Arguments>
  T& make(Arguments&&... arguments) {
    return *static_cast<T*>(owned_.emplace_back(std::make_shared<T>(std::forward<Arguments>(arguments)...)).get());
  }

  // These describe the operation, and so come before issue().
  void note(const std::string& words) { notes_ += words; }
  void sends(Buffer& buffer, int block, Message message);
  void receives(Buffer& buffer, int block, Message message);
  void on_load(Action action) { loads_.push_back(std::move(action)); }
  void on_check(Action action) { checks_.push_back(std::move(action)); }
  void on_free_handles(std::function<void()> action) { free_other_handles_ = std::move(action); }

  // Calls the one of the three functions that fits the mode, with the communicator after the arguments.
  template <class Blocking, class Nonblocking, class Persistent, class... Arguments>
  void issue(const char* name, Blocking blocking, Nonblocking nonblocking, Persistent persistent,
             const Arguments&... arguments) {
    announce(name);
    if (mode == Mode::blocking) {
      blocking(arguments..., comm.handle);
      finish();
    } else if (mode == Mode::nonblocking) {
      nonblocking(arguments..., comm.handle, &request);
    } else if constexpr (!std::is_null_pointer_v<Persistent>) {
      persistent(arguments..., comm.handle, MPI_INFO_NULL, &request);
    }
  }

  // Adds the call to the trace, and loads its inputs unless it only makes a persistent request.
  void announce(std::string_view name);

  // Loads new inputs, just before a start.
  void begin();

  // Fails unless the results are right, and no other byte has changed. finish() also makes the operation inactive.
  void check();
  void finish();

  // Frees the datatypes and the operator, which MPI allows as soon as the call has returned.
  void free_handles();

  bool is_active() const { return is_active_; }
  bool is_persistent_collective() const { return mode == Mode::persistent && !is_message; }
  const std::string& name() const { return name_; }

  MPI_Request request = MPI_REQUEST_NULL;
  std::optional<Envelope> envelope;
  bool is_message = false;
  bool keeps_handles = false;  // whether free_handles() must do nothing

 private:
  std::deque<Buffer> buffers_;
  std::vector<std::shared_ptr<void>> owned_;
  std::vector<Action> loads_, checks_;
  std::function<void()> free_other_handles_;
  std::string name_, notes_;
  int round_ = 0;
  bool is_active_ = false;
};

}  // namespace differential

// ISSUE(call, Bcast, Ibcast, arguments...) calls whichever of that collective's six forms the operation has chosen.
#define ISSUE_WITH_INTS(call, Name, Iname, ...) \
  (call).issue("MPI_" #Name, MPI_##Name, MPI_##Iname, PERSISTENT(Name), __VA_ARGS__)
#if MPI_VERSION >= 4
#define ISSUE(call, Name, Iname, ...)                                                                       \
  ((call).has_large_counts                                                                                  \
       ? (call).issue("MPI_" #Name "_c", MPI_##Name##_c, MPI_##Iname##_c, MPI_##Name##_init_c, __VA_ARGS__) \
       : ISSUE_WITH_INTS(call, Name, Iname, __VA_ARGS__))
#else
#define ISSUE ISSUE_WITH_INTS
#endif

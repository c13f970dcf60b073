#pragma once

#include <mpi.h>

#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// Mullion calls MPI by its PMPI_ names, so that neither the drop-in nor a profiler sees the library's own traffic.
namespace mullion::detail {

[[noreturn]] void fail_mpi(int status, std::string_view function);

/// Turns a failure of MPI into an Error.
inline void check_mpi(int status, std::string_view function) {
  if (status != MPI_SUCCESS) [[unlikely]] {
    fail_mpi(status, function);
  }
}

/// Between MPI_Init and the end of MPI_Finalize.
bool mpi_is_running();

/// Whether the program got MPI_THREAD_MULTIPLE.
bool mpi_allows_threads();

/// Whether the program's thread level lets this thread call MPI.
bool mpi_allows_this_thread();

/// Has MPI_Finalize call `callback` with `value` while MPI still works. Later callbacks are called first.
void call_in_finalize(MPI_Comm_delete_attr_function* callback, void* value);

int largest_tag();

int rank_in(MPI_Comm communicator);
int ranks_in(MPI_Comm communicator);
bool is_intercommunicator(MPI_Comm communicator);

/// Empty if it has none.
std::string name_of_communicator(MPI_Comm communicator);

/// The processes of a communicator.
class Group {
 public:
  explicit Group(MPI_Comm communicator);
  Group(const Group&) = delete;
  Group& operator=(const Group&) = delete;
  ~Group();

  [[nodiscard]] MPI_Group get() const { return group_; }

  /// The rank that each of this group's has in `other`, or MPI_UNDEFINED.
  [[nodiscard]] std::vector<int> translate(const Group& other) const;

 private:
  MPI_Group group_ = MPI_GROUP_NULL;
};

/// A communicator of our own, on which failures return. Making one is collective and cannot time out.
class Communicator {
 public:
  Communicator() = default;
  Communicator(Communicator&& other) noexcept : handle_(std::exchange(other.handle_, MPI_COMM_NULL)) {}
  Communicator& operator=(Communicator&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~Communicator();

  /// Unlike MPI_Comm_dup, this runs none of the program's attribute callbacks.
  static Communicator copy_of(MPI_Comm parent);

  /// Collective over these ranks of MPI_COMM_WORLD alone.
  static Communicator among(std::span<const int> world_ranks);

  /// The same for ranks of `parent`. Threads that call it at once need different tags.
  static Communicator among(MPI_Comm parent, std::span<const int> ranks, int tag);

  /// Null for a negative colour.
  [[nodiscard]] Communicator split(int color, int key) const;

  /// The ranks of `parent` with which this one can share memory.
  static Communicator node_of(MPI_Comm parent);

  [[nodiscard]] MPI_Comm get() const { return handle_; }

  /// Never frees it, so that no later communicator inherits its stray messages.
  void retire() { handle_ = MPI_COMM_NULL; }

 private:
  explicit Communicator(MPI_Comm handle);

  MPI_Comm handle_ = MPI_COMM_NULL;
};

/// A nonblocking MPI operation. Dropping an unfinished one lets it run on, so its buffer must outlive it.
class MpiRequest {
 public:
  MpiRequest() = default;
  MpiRequest(MpiRequest&& other) noexcept { *this = std::move(other); }
  MpiRequest& operator=(MpiRequest&& other) noexcept {
    std::swap(handle_, other.handle_);
    return *this;
  }
  ~MpiRequest() = default;

  /// For the call that starts the operation.
  MPI_Request* out() { return &handle_; }

  /// Whether no test() has yet seen it finish.
  [[nodiscard]] bool is_pending() const { return handle_ != MPI_REQUEST_NULL; }

  /// Whether it has finished. Drives MPI's progress. One that has failed throws once, and then counts as finished.
  bool test();

  /// Returns once it has, and does nothing else meanwhile. Unlike MPICH's own waits, it yields the core.
  void await();

  /// Returns once a receive will write no more.
  void cancel() noexcept;

  /// Returns once the operation has finished, well or not.
  void finish() noexcept;

 private:
  MPI_Request handle_ = MPI_REQUEST_NULL;
};

}  // namespace mullion::detail

#pragma once

#include <atomic>
#include <deque>
#include <list>
#include <mutex>
#include <optional>
#include <tuple>
#include <vector>

#include "bindings/pmpi/deferred_call.hpp"
#include "bindings/pmpi/handle_hash.hpp"
#include "bindings/pmpi/messages/message_request.hpp"

namespace mullion::detail {

/// The requests that the drop-in gives to the program.
///
/// An invented handle would crash MPI's Fortran layers. So each is a real one: a persistent receive that is never
/// started. MPI takes that for an inactive request, which is right for one of ours that is inactive too. Handles are
/// pooled and never freed before the end, so none can come back as one of MPI's own.
class Requests {
 public:
  struct Entry {
    MPI_Request handle = MPI_REQUEST_NULL;
    RequestWork* work = nullptr;  ///< null while the program does not hold it
    bool is_active = false;
    Entry* next = nullptr;  ///< in the pool, or among the orphans
    std::tuple<std::optional<DeferredCall>, std::optional<MessageRequest>> storage{};
  };

  explicit Requests(Packer& packer);

  /// For MPI_Finalize. Gives up the calls that are still active.
  void close() noexcept;

  /// These tell quickly that a call has nothing of ours. Whoever was given a request has seen it counted.
  [[nodiscard]] bool any_is_active() const { return active_.load(std::memory_order_relaxed) > 0; }
  [[nodiscard]] bool any_exists() const { return existing_.load(std::memory_order_relaxed) > 0; }

  /// Null for one of MPI's own. It takes no lock.
  [[nodiscard]] Entry* find(MPI_Request handle) const {
    const Table& table = *table_.load(std::memory_order_acquire);  // pairs with the store in add_entry()
    for (std::size_t slot = hash_of_handle(handle);; ++slot) {
      Entry* const entry = table[slot & (table.size() - 1)].load(std::memory_order_acquire);  // pairs with insert()
      if (entry == nullptr) return nullptr;
      if (entry->handle == handle) return entry->work != nullptr ? entry : nullptr;
    }
  }

  [[nodiscard]] Entry* find_active(MPI_Request handle) const {
    Entry* const entry = find(handle);
    return entry != nullptr && entry->is_active ? entry : nullptr;
  }

  /// A request for a new Work. A nonblocking one is started.
  template <class Work, class... Arguments>
  MPI_Request make(Arguments&&... arguments) {
    Entry& entry = take_entry();
    try {
      Work& work = std::get<std::optional<Work>>(entry.storage).emplace(std::forward<Arguments>(arguments)...);
      entry.work = &work;
      if (work.is_persistent()) return entry.handle;
      work.start();
    } catch (...) {
      free(entry);
      throw;
    }
    activate(entry);
    return entry.handle;
  }

  /// These return MPI's status, after the communicator's error handler has seen it. A status may be null.
  int start(Entry& entry);
  int finish(Entry& entry, MPI_Status* status) const;

  /// After finish(). Returns the handle that the program keeps.
  MPI_Request deactivate(Entry& entry) noexcept;

  /// For one that is not active.
  void free(Entry& entry) noexcept;

  /// For one that is active. False if the standard forbids freeing it.
  bool let_go(Entry& entry);

  /// One of MPI's own, which is never matched.
  MpiRequest unanswered_receive();

 private:
  using Table = std::vector<std::atomic<Entry*>>;

  [[nodiscard]] std::unique_lock<std::mutex> guard() {
    return has_threads_ ? std::unique_lock{mutex_} : std::unique_lock<std::mutex>{};
  }
  void count(std::atomic<std::int64_t>& counter, std::int64_t change) const;
  void activate(Entry& entry);
  Entry& take_entry();
  void end_orphans();
  void add_entry();
  static void insert(Table& table, Entry& entry);

  Packer& packer_;
  std::atomic<std::int64_t> active_{0};
  std::atomic<std::int64_t> existing_{0};
  std::atomic<const Table*> table_;  // open addressing, at most a quarter full
  const bool has_threads_ = mpi_allows_threads();
  const MPI_Status empty_status_ = empty_status();

  std::mutex mutex_;  // for all below
  std::deque<Entry> entries_;
  std::list<Table> tables_;  // The outgrown ones stay, since other threads may be reading them.
  Entry* first_free_ = nullptr;
  std::atomic<Entry*> first_orphan_{nullptr};  // those that the program has freed, but that cannot go on by themselves
};

}  // namespace mullion::detail

#include "bindings/pmpi/requests.hpp"

#include "bindings/pmpi/drop_in.hpp"

namespace mullion::detail {

Requests::Requests(Packer& packer) : packer_(packer), table_(nullptr) { table_ = &tables_.emplace_back(64); }

// A request that the program still holds stays a valid handle, for it to free.
void Requests::close() noexcept {
  end_orphans();
  for (Entry* entry = first_free_; entry != nullptr; entry = entry->next) PMPI_Request_free(&entry->handle);
  for (Entry& entry : entries_) {
    if (entry.is_active) entry.work->abandon();
  }
}

void Requests::activate(Entry& entry) {
  entry.is_active = true;
  count(active_, 1);
}

int Requests::start(Entry& entry) {
  if (entry.is_active) return DropIn::refuse(entry.work->communicator(), MPI_ERR_REQUEST);
  try {
    entry.work->start();
  } catch (const std::exception& failure) {
    return DropIn::raise(entry.work->communicator(), failure);
  }
  activate(entry);
  return MPI_SUCCESS;
}

int Requests::finish(Entry& entry, MPI_Status* status) const {
  replace_all_but_error(status, empty_status_);
  try {
    return entry.work->finish(status);
  } catch (const Error& failure) {
    return DropIn::raise(entry.work->communicator(), failure);
  } catch (const std::bad_alloc& failure) {  // Any other exception is an error handler's.
    return DropIn::raise(entry.work->communicator(), failure);
  }
}

MPI_Request Requests::deactivate(Entry& entry) noexcept {
  entry.work->deactivate();
  entry.is_active = false;
  count(active_, -1);
  if (entry.work->is_persistent()) return entry.handle;
  free(entry);
  return MPI_REQUEST_NULL;
}

void Requests::free(Entry& entry) noexcept {
  entry.work = nullptr;
  std::apply([](auto&... work) { (work.reset(), ...); }, entry.storage);
  count(existing_, -1);
  const auto lock = guard();
  entry.next = std::exchange(first_free_, &entry);
}

bool Requests::let_go(Entry& entry) {
  const RequestWork::Release release = entry.work->let_go();
  if (release == RequestWork::Release::forbidden) return false;
  entry.is_active = false;
  count(active_, -1);
  if (release == RequestWork::Release::now) return free(entry), true;
  const auto lock = guard();
  entry.next = first_orphan_.exchange(&entry);
  return true;
}

MpiRequest Requests::unanswered_receive() {
  constexpr int unused_tag = 32000;
  MpiRequest request;
  packer_.on_own_communicator(
      [&](MPI_Comm self) { return PMPI_Irecv(nullptr, 0, MPI_BYTE, 0, unused_tag, self, request.out()); });
  return request;
}

[[gnu::noinline]] void Requests::end_orphans() {
  for (Entry* next = first_orphan_.exchange(nullptr); next != nullptr;) {
    Entry& orphan = *std::exchange(next, next->next);
    if (orphan.work->test()) {
      finish(orphan, nullptr);
      free(orphan);
    } else {
      const auto lock = guard();
      orphan.next = first_orphan_.exchange(&orphan);
    }
  }
}

// A locked instruction would wait for the stores that post the call's data.
void Requests::count(std::atomic<std::int64_t>& counter, std::int64_t change) const {
  if (has_threads_) {
    counter.fetch_add(change, std::memory_order_relaxed);
  } else {
    counter.store(counter.load(std::memory_order_relaxed) + change, std::memory_order_relaxed);
  }
}

Requests::Entry& Requests::take_entry() {
  if (first_orphan_.load(std::memory_order_relaxed) != nullptr) end_orphans();
  const auto lock = guard();
  if (first_free_ == nullptr) add_entry();
  count(existing_, 1);
  return *std::exchange(first_free_, first_free_->next);
}

[[gnu::noinline]] void Requests::add_entry() {
  if (4 * (entries_.size() + 1) > tables_.back().size()) {
    Table& larger = tables_.emplace_back(2 * tables_.back().size());
    for (Entry& entry : entries_) insert(larger, entry);
    table_.store(&larger, std::memory_order_release);  // pairs with the load in find()
  }
  MPI_Request handle = MPI_REQUEST_NULL;
  const auto make = [&](MPI_Comm self) { return PMPI_Recv_init(nullptr, 0, MPI_BYTE, 0, 0, self, &handle); };
  check_mpi(packer_.on_own_communicator(make), "MPI_Recv_init");
  first_free_ = &entries_.emplace_back();
  first_free_->handle = handle;
  insert(tables_.back(), *first_free_);
}

void Requests::insert(Table& table, Entry& entry) {
  std::size_t slot = hash_of_handle(entry.handle);
  while (table[slot & (table.size() - 1)].load(std::memory_order_relaxed) != nullptr) ++slot;
  table[slot & (table.size() - 1)].store(&entry, std::memory_order_release);  // pairs with the load in find()
}

}  // namespace mullion::detail

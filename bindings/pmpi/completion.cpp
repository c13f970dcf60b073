// Waits and tests on requests of which some are the drop-in's.
#include "bindings/pmpi/completion.hpp"

#include <memory_resource>
#include <numeric>

namespace mullion::detail {
namespace {

MPI_Status* one_of(MPI_Status* statuses, std::size_t index) {
  return statuses != MPI_STATUSES_IGNORE ? statuses + index : nullptr;
}

// Calls `look` until it is true, or only once for a function that does not wait.
bool look_as(Asks asks, const auto& look) {
  if (asks == Asks::to_wait) return wait_for_any(look), true;
  return look_once(look);
}

// The result of a call that completes several requests. Their statuses hold error codes only if one has failed.
class JointResult {
 public:
  JointResult(int of_mpi, MPI_Status* statuses, std::size_t filled)
      : result_(of_mpi), statuses_(statuses), filled_(filled) {}

  void add(std::size_t index, int result) {
    filled_ = std::max(filled_, index + 1);
    if (result != MPI_SUCCESS && result_ == MPI_SUCCESS) {
      result_ = MPI_ERR_IN_STATUS;
      for (std::size_t i = 0; i < filled_; ++i) note(i, MPI_SUCCESS);
    }
    if (result_ != MPI_SUCCESS) note(index, result);
  }

  [[nodiscard]] int get() const { return result_; }

 private:
  void note(std::size_t index, int result) const {
    if (MPI_Status* const status = one_of(statuses_, index)) status->MPI_ERROR = result;
  }

  int result_;
  MPI_Status* statuses_;
  std::size_t filled_;
};

// An array of requests, cut in two: the drop-in's active ones, and a copy for MPI with null in their places.
class MixedRequests {
 public:
  struct Ours {
    std::size_t index;
    Requests::Entry* entry;
  };

  MixedRequests(Requests& requests, Asks asks, std::span<MPI_Request> handles)
      : requests_(requests), asks_(asks), handles_(handles), theirs_(handles.begin(), handles.end(), &memory_) {
    ours_.reserve(handles.size());
    for (std::size_t i = 0; i < handles.size(); ++i) {
      Requests::Entry* const entry = requests.find_active(handles[i]);
      if (entry != nullptr) ours_.push_back({i, entry});
      if (entry != nullptr) theirs_[i] = MPI_REQUEST_NULL;
      has_theirs_ |= theirs_[i] != MPI_REQUEST_NULL;
    }
  }

  [[nodiscard]] std::span<const Ours> ours() const { return ours_; }
  [[nodiscard]] bool has_theirs() const { return has_theirs_; }

  int complete(const Ours& request, MPI_Status* status) {
    const int result = requests_.finish(*request.entry, status);
    if (asks_ != Asks::for_status) handles_[request.index] = requests_.deactivate(*request.entry);
    return result;
  }

  // These are MPI's own calls, on its own requests. A wait tests them from the start, since MPICH advances a file's
  // request only in a test or a wait for that request. But MPICH 4.0's MPI_Testall gets collectives wrong.
  int wait_for_all(MPI_Status* statuses) {
    int is_done = 0;
#if MPICH_NUMVERSION / 10000000 == 4
    JointResult joint{MPI_SUCCESS, statuses, theirs_.size()};
    std::pmr::vector<std::size_t> unfinished(theirs_.size(), &memory_);
    std::iota(unfinished.begin(), unfinished.end(), 0U);
    wait_for_any([&] {
      serve_ours();
      std::erase_if(unfinished, [&](std::size_t i) {
        MPI_Status* const status = one_of(statuses, i);
        const int result = PMPI_Test(&theirs_[i], &is_done, status != nullptr ? status : MPI_STATUS_IGNORE);
        if (is_done == 0 && result == MPI_SUCCESS) return false;
        return joint.add(i, result), true;
      });
      return unfinished.empty();
    });
    return copy_back(joint.get());
#else
    int result = MPI_SUCCESS;
    wait_for_any([&] { return serve_ours(), (result = test_all(is_done, statuses)) != MPI_SUCCESS || is_done != 0; });
    return result;
#endif
  }
  int test_all(int& are_done, MPI_Status* statuses) {
#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
    if (asks_ == Asks::for_status) return PMPI_Request_get_status_all(count(), theirs_.data(), &are_done, statuses);
#endif
    return copy_back(PMPI_Testall(count(), theirs_.data(), &are_done, statuses));
  }
  // The same for a test that must complete nothing, unless a request has failed. So it adds one that is unfinished.
  int advance_all([[maybe_unused]] MPI_Status* statuses) {
#ifdef MPICH
    if (!has_theirs_ || asks_ == Asks::for_status) return MPI_SUCCESS;
    MpiRequest unfinished = requests_.unanswered_receive();
    std::pmr::vector<MPI_Status> found(theirs_.size() + 1, &memory_);
    int are_done = 0;
    theirs_.push_back(*unfinished.out());
    const int result = PMPI_Testall(count() + 1, theirs_.data(), &are_done, found.data());
    theirs_.pop_back();
    unfinished.cancel();
    if (result != MPI_SUCCESS && statuses != MPI_STATUSES_IGNORE) std::copy_n(found.begin(), count(), statuses);
    return copy_back(result);
#else
    return MPI_SUCCESS;
#endif
  }
  int test_any(int& index, int& is_done, MPI_Status* status) {
#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
    if (asks_ == Asks::for_status)
      return PMPI_Request_get_status_any(count(), theirs_.data(), &index, &is_done, status);
#endif
    return copy_back(PMPI_Testany(count(), theirs_.data(), &index, &is_done, status));
  }
  int test_some(int& done, int* indices, MPI_Status* statuses) {
#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
    if (asks_ == Asks::for_status)
      return PMPI_Request_get_status_some(count(), theirs_.data(), &done, indices, statuses);
#endif
    return copy_back(PMPI_Testsome(count(), theirs_.data(), &done, indices, statuses));
  }

 private:
  [[nodiscard]] int count() const { return static_cast<int>(handles_.size()); }

  void serve_ours() const {
    for (const Ours& request : ours_) std::ignore = request.entry->work->test();
  }

  // It comes before any complete().
  int copy_back(int result) {
    std::ranges::copy(theirs_, handles_.begin());
    for (const auto& [index, entry] : ours_) handles_[index] = entry->handle;
    return result;
  }

  Requests& requests_;
  Asks asks_;
  std::span<MPI_Request> handles_;
  std::array<std::byte, 2048> stack_;
  std::pmr::monotonic_buffer_resource memory_{stack_.data(), stack_.size()};
  std::pmr::vector<MPI_Request> theirs_;
  std::pmr::vector<Ours> ours_{&memory_};
  bool has_theirs_ = false;
};

bool is_finished(const MixedRequests::Ours& request) { return request.entry->work->test(); }

}  // namespace

int complete_one(Requests& requests, Asks asks, MPI_Request& handle, int& is_done, MPI_Status* status) {
  Requests::Entry& entry = *requests.find(handle);
  is_done = asks == Asks::to_wait || look_as(asks, [&] { return entry.work->test(); }) ? 1 : 0;
  if (is_done == 0) return MPI_SUCCESS;
  const int result = requests.finish(entry, unless_ignored(status));
  if (asks != Asks::for_status) handle = requests.deactivate(entry);
  return result;
}

// A test must change nothing unless all are complete, so it asks MPI last.
int complete_all(Requests& requests, Asks asks, std::span<MPI_Request> handles, int& are_done, MPI_Status* statuses) {
  MixedRequests mixed{requests, asks, handles};
  const bool waits = asks == Asks::to_wait;
  const bool needs_mpi =
      mixed.has_theirs() || (statuses != MPI_STATUSES_IGNORE && mixed.ours().size() < handles.size());
  are_done = waits || look_once([&] { return std::ranges::all_of(mixed.ours(), is_finished); }) ? 1 : 0;
  int result = MPI_SUCCESS;
  if (are_done == 0) result = mixed.advance_all(statuses);
  if (are_done != 0 && needs_mpi) result = waits ? mixed.wait_for_all(statuses) : mixed.test_all(are_done, statuses);
  if (are_done == 0 && result == MPI_SUCCESS) return result;
  JointResult joint{result, statuses, handles.size()};
  for (const auto& request : mixed.ours()) {
    const bool is_pending = !waits && !is_finished(request);
    joint.add(request.index, is_pending ? MPI_ERR_PENDING : mixed.complete(request, one_of(statuses, request.index)));
  }
  return joint.get();
}

int complete_any(Requests& requests, Asks asks, std::span<MPI_Request> handles, int& index, int& is_done,
                 MPI_Status* status) {
  MixedRequests mixed{requests, asks, handles};
  int result = MPI_SUCCESS;
  auto finished = mixed.ours().end();
  const bool has_one = look_as(asks, [&] {
    index = MPI_UNDEFINED;
    finished = std::ranges::find_if(mixed.ours(), is_finished);
    if (finished == mixed.ours().end() && mixed.has_theirs()) result = mixed.test_any(index, is_done, status);
    return finished != mixed.ours().end() || index != MPI_UNDEFINED || result != MPI_SUCCESS;
  });
  is_done = has_one ? 1 : 0;
  if (finished == mixed.ours().end()) return result;
  index = static_cast<int>(finished->index);
  return mixed.complete(*finished, unless_ignored(status));
}

int complete_some(Requests& requests, Asks asks, std::span<MPI_Request> handles, int& done, int* indices,
                  MPI_Status* statuses) {
  MixedRequests mixed{requests, asks, handles};
  int result = MPI_SUCCESS;
  look_as(asks, [&] {
    done = 0;
    if (mixed.has_theirs()) result = mixed.test_some(done, indices, statuses);
    if (done == MPI_UNDEFINED) done = 0;
    return done > 0 || result != MPI_SUCCESS || std::ranges::any_of(mixed.ours(), is_finished);
  });
  JointResult joint{result, statuses, at(done)};
  for (const auto& request : mixed.ours()) {
    if (!is_finished(request)) continue;
    const std::size_t place = at(done++);
    indices[place] = static_cast<int>(request.index);
    joint.add(place, mixed.complete(request, one_of(statuses, place)));
  }
  return joint.get();
}

int wait_by_tests(MPI_Request* handle, MPI_Status* status) {
  int result = MPI_SUCCESS;
  int is_done = 0;
  wait_for_any([&] { return (result = PMPI_Test(handle, &is_done, status)) != MPI_SUCCESS || is_done != 0; });
  return result;
}

int wait_by_tests(std::span<MPI_Request> handles, int* index, MPI_Status* status) {
  const int count = static_cast<int>(handles.size());
  int result = MPI_SUCCESS;
  int is_done = 0;
  wait_for_any([&] {
    result = PMPI_Testany(count, handles.data(), index, &is_done, status);
    return result != MPI_SUCCESS || is_done != 0;
  });
  if (result != MPI_SUCCESS || *index != MPI_UNDEFINED) return result;
  const Bypass bypass;  // None is active. MPICH 4.0's test has then left the status as it was.
  return PMPI_Waitany(count, handles.data(), index, status);
}

int wait_by_tests(std::span<MPI_Request> handles, int* done, int* indices, MPI_Status* statuses) {
  int result = MPI_SUCCESS;
  wait_for_any([&] {
    result = PMPI_Testsome(static_cast<int>(handles.size()), handles.data(), done, indices, statuses);
    return result != MPI_SUCCESS || *done != 0;
  });
  return result;
}

int FreeRequest::free(Requests& requests, Requests::Entry& entry, MPI_Request& handle) {
  if (entry.is_active && requests.let_go(entry)) return handle = MPI_REQUEST_NULL, MPI_SUCCESS;
  int is_done = 1;
  const int result =
      entry.is_active ? complete_one(requests, Asks::to_test, handle, is_done, MPI_STATUS_IGNORE) : MPI_SUCCESS;
  if (is_done == 0) return DropIn::refuse(entry.work->communicator(), MPI_ERR_REQUEST);
  if (std::exchange(handle, MPI_REQUEST_NULL) != MPI_REQUEST_NULL) requests.free(entry);
  return result;
}

}  // namespace mullion::detail

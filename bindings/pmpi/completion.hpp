#pragma once

#include <span>

#include "bindings/pmpi/drop_in.hpp"

// The handlers of the functions that take requests. Each forwards its call unless that has a request of the drop-in's,
// and then hands it to completion.cpp.
namespace mullion::detail {

/// What a function wants of its requests. One that asks for a status tests them, but leaves them active.
enum class Asks : std::uint8_t { to_wait, to_test, for_status };

// An array of statuses may be MPI_STATUSES_IGNORE, and one status MPI_STATUS_IGNORE.
int complete_one(Requests& requests, Asks asks, MPI_Request& handle, int& is_done, MPI_Status* status);
int complete_all(Requests& requests, Asks asks, std::span<MPI_Request> handles, int& are_done, MPI_Status* statuses);
int complete_any(Requests& requests, Asks asks, std::span<MPI_Request> handles, int& index, int& is_done,
                 MPI_Status* status);
int complete_some(Requests& requests, Asks asks, std::span<MPI_Request> handles, int& done, int* indices,
                  MPI_Status* statuses);

// MPI_Wait, MPI_Waitany and MPI_Waitsome on MPI's own requests, for a rank whose messages need its attention.
int wait_by_tests(MPI_Request* handle, MPI_Status* status);
int wait_by_tests(std::span<MPI_Request> handles, int* index, MPI_Status* status);
int wait_by_tests(std::span<MPI_Request> handles, int* done, int* indices, MPI_Status* statuses);

inline bool must_wait_by_tests(const DropIn& drop_in, const MPI_Request* handles, int count) {
  return drop_in.messages && drop_in.messages->is_busy() && handles != nullptr && count > 0 && !Bypass::is_on();
}

/// For a test of MPI's own requests, which must also serve the receives that only a probe can match.
inline void serve_held_receives(DropIn& drop_in) {
  if (drop_in.messages && drop_in.messages->held.any()) [[unlikely]] {
    drop_in.messages->held.advance();
  }
}

inline bool has_active_request(const DropIn& drop_in, const MPI_Request* handles, int count) {
  if (!drop_in.requests || !drop_in.requests->any_is_active()) [[likely]] {
    return false;
  }
  return handles != nullptr && count > 0 && std::any_of(handles, handles + count, [&](MPI_Request handle) {
           return drop_in.requests->find_active(handle) != nullptr;
         });
}

inline Requests::Entry* find_request(const DropIn& drop_in, const MPI_Request* handle) {
  const bool may_be_ours = drop_in.requests && drop_in.requests->any_exists() && handle != nullptr;
  return may_be_ours ? drop_in.requests->find(*handle) : nullptr;
}

/// The array of a function that asks for statuses is const, and is not written.
inline std::span<MPI_Request> handles_in(const MPI_Request* handles, int count) {
  return {const_cast<MPI_Request*>(handles), at(count)};
}

template <Asks A>
struct CompleteOne {
  static int run(DropIn& drop_in, auto next, MPI_Request* handle, MPI_Status* status) {
    if (!has_active_request(drop_in, handle, 1))
      return must_wait_by_tests(drop_in, handle, 1) ? wait_by_tests(handle, status) : next(handle, status);
    int is_done = 0;
    return complete_one(*drop_in.requests, A, *handle, is_done, status);
  }
  static int run(DropIn& drop_in, auto next, MPI_Request* handle, int* is_done, MPI_Status* status) {
    if (!has_active_request(drop_in, handle, 1) || is_done == nullptr)
      return serve_held_receives(drop_in), next(handle, is_done, status);
    return complete_one(*drop_in.requests, A, *handle, *is_done, status);
  }
  static int run(DropIn& drop_in, auto next, MPI_Request handle, int* is_done, MPI_Status* status) {
    if (!has_active_request(drop_in, &handle, 1) || is_done == nullptr)
      return serve_held_receives(drop_in), next(handle, is_done, status);
    return complete_one(*drop_in.requests, A, handle, *is_done, status);
  }
};

template <Asks A>
struct CompleteAll {
  static int run(DropIn& drop_in, auto next, int count, MPI_Request* handles, MPI_Status* statuses) {
    if (!has_active_request(drop_in, handles, count) && !must_wait_by_tests(drop_in, handles, count))
      return next(count, handles, statuses);
    int are_done = 0;
    return complete_all(*drop_in.requests, A, handles_in(handles, count), are_done, statuses);
  }
  static int run(DropIn& drop_in, auto next, int count, auto* handles, int* are_done, MPI_Status* statuses) {
    if (!has_active_request(drop_in, handles, count) || are_done == nullptr)
      return serve_held_receives(drop_in), next(count, handles, are_done, statuses);
    return complete_all(*drop_in.requests, A, handles_in(handles, count), *are_done, statuses);
  }
};

template <Asks A>
struct CompleteAny {
  static int run(DropIn& drop_in, auto next, int count, MPI_Request* handles, int* index, MPI_Status* status) {
    if (!has_active_request(drop_in, handles, count) || index == nullptr) {
      return must_wait_by_tests(drop_in, handles, count) ? wait_by_tests(handles_in(handles, count), index, status)
                                                         : next(count, handles, index, status);
    }
    int is_done = 0;
    return complete_any(*drop_in.requests, A, handles_in(handles, count), *index, is_done, status);
  }
  static int run(DropIn& drop_in, auto next, int count, auto* handles, int* index, int* is_done, MPI_Status* status) {
    if (!has_active_request(drop_in, handles, count) || index == nullptr || is_done == nullptr)
      return serve_held_receives(drop_in), next(count, handles, index, is_done, status);
    return complete_any(*drop_in.requests, A, handles_in(handles, count), *index, *is_done, status);
  }
};

template <Asks A>
struct CompleteSome {
  static int run(DropIn& drop_in, auto next, int count, auto* handles, int* done, int* indices, MPI_Status* statuses) {
    if (!has_active_request(drop_in, handles, count) || done == nullptr || indices == nullptr) {
      if (A == Asks::to_wait && must_wait_by_tests(drop_in, handles, count))
        return wait_by_tests(handles_in(handles, count), done, indices, statuses);
      return serve_held_receives(drop_in), next(count, handles, done, indices, statuses);
    }
    return complete_some(*drop_in.requests, A, handles_in(handles, count), *done, indices, statuses);
  }
};

struct Start {
  static int run(DropIn& drop_in, auto next, MPI_Request* handle) {
    Requests::Entry* const entry = find_request(drop_in, handle);
    return entry != nullptr ? drop_in.requests->start(*entry) : next(handle);
  }
  static int run(DropIn& drop_in, auto next, int count, MPI_Request* handles) {
    const auto is_ours = [&](const MPI_Request& handle) { return find_request(drop_in, &handle) != nullptr; };
    if (!drop_in.requests || !drop_in.requests->any_exists() || handles == nullptr || count <= 0 ||
        std::ranges::none_of(handles_in(handles, count), is_ours)) {
      return next(count, handles);
    }
    for (MPI_Request& handle : handles_in(handles, count)) {
      const int status = run(
          drop_in, [&](MPI_Request* one) { return next(1, one); }, &handle);
      if (status != MPI_SUCCESS) return status;
    }
    return MPI_SUCCESS;
  }
};

/// The standard forbids freeing a collective that is active. Like Open MPI, this lets a finished one pass.
struct FreeRequest {
  static int run(DropIn& drop_in, auto next, MPI_Request* handle) {
    Requests::Entry* const entry = find_request(drop_in, handle);
    return entry != nullptr ? free(*drop_in.requests, *entry, *handle) : next(handle);
  }
  static int free(Requests& requests, Requests::Entry& entry, MPI_Request& handle);
};

/// It also forbids cancelling a collective.
struct Cancel {
  static int run(DropIn& drop_in, auto next, MPI_Request* handle) {
    const Requests::Entry* const entry = find_request(drop_in, handle);
    if (entry == nullptr) return next(handle);
    try {
      if (entry->is_active ? entry->work->cancel()
                           : std::get<std::optional<MessageRequest>>(entry->storage).has_value())
        return MPI_SUCCESS;
    } catch (const std::exception& failure) {
      return DropIn::raise(entry->work->communicator(), failure);
    }
    return DropIn::refuse(entry->work->communicator(), MPI_ERR_REQUEST);
  }
};

}  // namespace mullion::detail

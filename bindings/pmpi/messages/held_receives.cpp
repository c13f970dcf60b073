#include "bindings/pmpi/messages/held_receives.hpp"

#include "bindings/pmpi/messages/message.hpp"

namespace mullion::detail {
namespace {

bool probe_mpi(MPI_Comm communicator, int source, int tag, MPI_Status& status, MPI_Message* message = nullptr) {
  const Bypass bypass;
  int is_there = 0;
  const int result = message != nullptr ? PMPI_Improbe(source, tag, communicator, &is_there, message, &status)
                                        : PMPI_Iprobe(source, tag, communicator, &is_there, &status);
  return result == MPI_SUCCESS && is_there != 0;
}

}  // namespace

void HeldReceives::add(Entry& entry) {
  entries_.push_back(entry);
  if (count_++ == 0) schedule();
}

void HeldReceives::remove(Entry& entry) noexcept {
  if (std::exchange(entry.receive, nullptr) == nullptr) return;
  entries_.erase(entry);
  --count_;
}

bool HeldReceives::has_one_on(MPI_Comm communicator) const {
  const auto lock = transport_.guard();
  return entries_.find([&](const Entry& entry) { return entry.communicator == communicator; }) != nullptr;
}

HeldReceives::Entry* HeldReceives::first_for(MPI_Comm communicator, const MPI_Status& message) const {
  return entries_.find([&](const Entry& entry) {
    return entry.communicator == communicator && (entry.tag == MPI_ANY_TAG || entry.tag == message.MPI_TAG) &&
           (entry.source == MPI_ANY_SOURCE ? entry.receive->is_unmatched() : entry.source == message.MPI_SOURCE);
  });
}

// What a probe finds may belong to an earlier receive. That one in turn may match an earlier message of the same
// sender, which has arrived since it was probed for. So it is probed for again.
bool HeldReceives::match_one(Entry* receive, int source) {
  MPI_Status status;
  while (probe_mpi(receive->communicator, source, receive->tag, status)) {
    source = status.MPI_SOURCE;
    if (Entry* const first = first_for(receive->communicator, status); first != receive) {
      if ((receive = first) == nullptr) return false;
      continue;
    }
    MPI_Message message = MPI_MESSAGE_NULL;
    if (!probe_mpi(receive->communicator, source, status.MPI_TAG, status, &message)) return false;
    ProgramMessage& matched = *receive->receive;
    remove(*receive);
    matched.receive_by_mpi(&message);
    return true;
  }
  return false;
}

bool HeldReceives::probe(MPI_Comm communicator, int source, int tag, MPI_Status& status, MPI_Message* message) {
  const auto lock = transport_.guard();
  while (probe_mpi(communicator, source, tag, status)) {
    Entry* const owner = first_for(communicator, status);
    if (owner == nullptr)
      return message == nullptr || probe_mpi(communicator, status.MPI_SOURCE, status.MPI_TAG, status, message);
    match_one(owner, status.MPI_SOURCE);
  }
  return false;
}

// MPI's progress may come back here, by way of ROMIO.
bool HeldReceives::advance() noexcept {
  const auto lock = transport_.guard();
  if (is_paused_) return true;
  const Pause pause{*this};
  const Entry* last_probed = nullptr;
  for (Entry* next = entries_.front(); next != nullptr;) {
    Entry& entry = *std::exchange(next, entries_.after(*next));
    ProgramMessage& receive = *entry.receive;
    const auto is_on_its_communicator = [&](const Entry& other) { return other.communicator == entry.communicator; };
    if (entry.source == MPI_ANY_SOURCE && !receive.is_unmatched()) {
      remove(entry);
    } else if (entry.source != MPI_ANY_SOURCE && entries_.find(is_on_its_communicator) == &entry) {
      remove(entry);
      receive.receive_by_mpi(nullptr);
    } else if (last_probed == nullptr || !is_on_its_communicator(*last_probed) || last_probed->source != entry.source ||
               last_probed->tag != entry.tag) {
      last_probed = match_one(&entry, entry.source) ? nullptr : &entry;
      if (last_probed == nullptr) next = entries_.front();
    }
  }
  return any();
}

}  // namespace mullion::detail

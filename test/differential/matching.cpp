// A step in which all ranks send to each other and post random receives. Which receive gets which message is partly
// MPI's choice, so the outcome is checked against the standard's rules for order.
#include <algorithm>
#include <array>
#include <deque>
#include <optional>

#include "test/differential/steps.hpp"
#include "test/differential/text.hpp"
#include "test/differential/trace.hpp"

namespace differential {
namespace {

constexpr int tags = 3;
constexpr int untouched = -1;

// A message is a number of ints, of which the first is its place in the list of all.
struct Planned {
  int source, target, tag, ints;
};

int value_in(std::size_t message, int place) { return static_cast<int>(message) + 7919 * place; }

std::vector<Planned> plan(Random random, int ranks) {
  static constexpr std::array limits{1, 8, 30, 300, 5'000, 20'000, 90'000};
  const int limit = random.pick(limits);
  std::vector<Planned> all(static_cast<std::size_t>(random.between(1, limit <= 300 && random.one_in(4) ? 400 : 24)));
  for (auto& [source, target, tag, ints] : all) {
    source = random.below(ranks);
    target = random.below(ranks);
    tag = random.below(tags);
    ints = random.one_in(2) ? 1 : random.between(1, limit);
  }
  return all;
}

// Ints that adjoin, or that have a gap after each.
class Ints {
 public:
  Ints(int count, bool has_gaps)
      : count_(count), step_(has_gaps ? 2 : 1), memory_(static_cast<std::size_t>(count * step_), untouched) {}

  // The datatype is freed as soon as `call` has had it.
  void pass_to(auto call) {
    MPI_Datatype type = MPI_INT;
    if (step_ > 1) MPI_Type_create_resized(MPI_INT, 0, 2 * sizeof(int), &type);
    if (step_ > 1) MPI_Type_commit(&type);
    call(memory_.data(), count_, type);
    if (step_ > 1) MPI_Type_free(&type);
  }

  int& operator[](int place) { return *(memory_.begin() + std::ptrdiff_t{place} * step_); }
  std::ptrdiff_t touched() const { return std::ssize(memory_) - std::ranges::count(memory_, untouched); }

 private:
  int count_, step_;
  std::vector<int> memory_;
};

struct Receive {
  bool matches(const Planned& message) const {
    return (source == MPI_ANY_SOURCE || source == message.source) && (tag == MPI_ANY_TAG || tag == message.tag);
  }

  int source, tag;
  Ints data;
  MPI_Request request = MPI_REQUEST_NULL;
  bool is_active = true;
  std::optional<std::size_t> got{};
};

class Traffic {
 public:
  Traffic(const Communicator& comm, Random random)
      : comm_(comm),
        all_(plan(random.at(comm.leader), comm.size)),
        own_(random.at(comm.leader).at(comm.rank + 1)),
        blocks_at_(static_cast<std::size_t>(random.at(comm.leader).at(0).below(3 * static_cast<int>(all_.size())))) {
    for (const Planned& message : all_) {
      room_ = std::max(room_, message.ints);
      missing_ += message.target == comm.rank ? 1 : 0;
    }
  }

  void run() {
    trace::add(text(all_.size(), " messages on ", comm_.name, ", of which ", missing_, " are for ", comm_.rank));
    for (std::size_t next = 0; next < all_.size() || missing_ > 0;) {
      if (own_.one_in(2) && next < all_.size()) {
        if (next == blocks_at_) block_in_mpi(comm_);
        if (all_[next].source == comm_.rank) send(next);
        ++next;
      } else if (own_.one_in(3) && std::ranges::count(receives_, true, &Receive::is_active) < 12) {
        post();
      } else {
        own_.one_in(2) ? probe() : test_one();
      }
    }
    for (Receive& receive : receives_) cancel(receive);
    trace::add("MPI_Waitall for the sends");
    MPI_Waitall(static_cast<int>(sends_.size()), sends_.data(), MPI_STATUSES_IGNORE);
    for (MPI_Request& request : sends_) {
      if (request != MPI_REQUEST_NULL) MPI_Request_free(&request);
    }
    check_order();
    MPI_Barrier(comm_.handle);  // so that no receive meets a later step's message
  }

 private:
  void send(std::size_t index) {
    const Planned& message = all_[index];
    Ints& data = sent_.emplace_back(message.ints, own_.one_in(4));
    for (int i = 0; i < message.ints; ++i) data[i] = value_in(index, i);
    static constexpr std::array ways{MPI_Isend, MPI_Isend, MPI_Issend, MPI_Send_init, MPI_Ssend_init};
    const auto way = static_cast<std::size_t>(own_.below(ways.size()));
    trace::add(text("message ", index, " of ", message.ints, " ints to ", message.target, " with tag ", message.tag,
                    ", in way ", way));
    MPI_Request& request = sends_.emplace_back();
    data.pass_to([&](int* address, int count, MPI_Datatype type) {
      ways[way](address, count, type, message.target, message.tag, comm_.handle, &request);
      if (way >= 3) MPI_Start(&request);
    });
  }

  std::pair<int, int> random_pattern() {
    const int source = own_.one_in(2) ? MPI_ANY_SOURCE : own_.below(comm_.size);
    return {source, own_.one_in(2) ? MPI_ANY_TAG : own_.below(tags)};
  }

  Receive& add_receive(std::pair<int, int> pattern, const char* how) {
    trace::add(text("receive ", receives_.size(), " from ", pattern.first, " with tag ", pattern.second, " by ", how));
    return receives_.emplace_back(Receive{pattern.first, pattern.second, Ints{room_, own_.one_in(4)}});
  }

  void post() {
    const bool is_persistent = own_.one_in(4);
    Receive& receive = add_receive(random_pattern(), is_persistent ? "MPI_Recv_init" : "MPI_Irecv");
    receive.data.pass_to([&](int* address, int count, MPI_Datatype type) {
      (is_persistent ? MPI_Recv_init : MPI_Irecv)(address, count, type, receive.source, receive.tag, comm_.handle,
                                                  &receive.request);
      if (is_persistent) MPI_Start(&receive.request);
    });
  }

  // What a probe finds is no posted receive's, so a receive that follows it must get just that.
  void probe() {
    const auto [source, tag] = random_pattern();
    const bool matches = own_.one_in(2);
    int is_there = 0;
    MPI_Status probed;
    MPI_Status status;
    MPI_Message message = MPI_MESSAGE_NULL;
    matches ? MPI_Improbe(source, tag, comm_.handle, &is_there, &message, &probed)
            : MPI_Iprobe(source, tag, comm_.handle, &is_there, &probed);
    if (is_there == 0) return;
    Receive& receive = add_receive({probed.MPI_SOURCE, tag}, matches ? "MPI_Improbe" : "MPI_Iprobe");
    receive.data.pass_to([&](int* address, int count, MPI_Datatype type) {
      if (!matches) {
        MPI_Recv(address, count, type, probed.MPI_SOURCE, probed.MPI_TAG, comm_.handle, &status);
      } else if (own_.one_in(2)) {
        MPI_Mrecv(address, count, type, &message, &status);
      } else {
        MPI_Imrecv(address, count, type, &message, &receive.request);
        MPI_Wait(&receive.request, &status);
      }
    });
    if (message != MPI_MESSAGE_NULL) trace::fail("a matched receive has left its message's handle as it was");
    note(receive, status);
    expect_status(probed, all_[*receive.got]);
  }

  void test_one() {
    const auto active = std::ranges::count(receives_, true, &Receive::is_active);
    int skipped = active > 0 ? own_.below(static_cast<int>(active)) : 0;
    for (Receive& receive : receives_) {
      if (!receive.is_active || skipped-- != 0) continue;
      int is_done = 0;
      MPI_Status status;
      MPI_Test(&receive.request, &is_done, &status);
      if (is_done != 0) note(receive, status);
    }
  }

  static void cancel(Receive& receive) {
    if (receive.is_active) {
      int is_cancelled = 0;
      MPI_Status status;
      trace::add("MPI_Cancel and MPI_Wait for a receive that has no message");
      MPI_Cancel(&receive.request);
      MPI_Wait(&receive.request, &status);
      MPI_Test_cancelled(&status, &is_cancelled);
      if (is_cancelled == 0 || receive.data.touched() > 0) trace::fail("the receive was not cancelled");
    }
    if (receive.request != MPI_REQUEST_NULL) MPI_Request_free(&receive.request);
  }

  static void expect_status(const MPI_Status& status, const Planned& message) {
    int ints = 0;
    MPI_Get_count(&status, MPI_INT, &ints);
    if (status.MPI_SOURCE == message.source && status.MPI_TAG == message.tag && ints == message.ints) return;
    trace::fail(text("a status says ", ints, " ints from ", status.MPI_SOURCE, " with tag ", status.MPI_TAG));
  }

  void note(Receive& receive, const MPI_Status& status) {
    const auto index = static_cast<std::size_t>(receive.data[0]);
    trace::add(text("a receive from ", receive.source, " with tag ", receive.tag, " has got message ", index));
    if (index >= all_.size() || all_[index].target != comm_.rank || !receive.matches(all_[index]))
      trace::fail("that message is not for it");
    expect_status(status, all_[index]);
    for (int i = 0; i < all_[index].ints; ++i) {
      if (receive.data[i] != value_in(index, i)) trace::fail(text("int ", i, " is wrong"));
    }
    if (receive.data.touched() != all_[index].ints) trace::fail("more than the message was written");
    receive.got = index;
    receive.is_active = false;
    receive.data = Ints{0, false};
    --missing_;
  }

  // If a receive matches a message that a later receive got, it must have got an earlier message, or another sender's.
  void check_order() const {
    for (std::size_t later = 0; later < receives_.size(); ++later) {
      const std::optional<std::size_t> passed = receives_[later].got;
      for (std::size_t earlier = 0; passed && earlier < later; ++earlier) {
        const std::optional<std::size_t> got = receives_[earlier].got;
        const bool is_legal = got && *got != *passed && (*got < *passed || all_[*got].source != all_[*passed].source);
        if (!is_legal && receives_[earlier].matches(all_[*passed]))
          trace::fail(text("receive ", later, " got message ", *passed, ", which receive ", earlier, " should have"));
      }
    }
  }

  const Communicator& comm_;
  std::vector<Planned> all_;
  Random own_;
  std::size_t blocks_at_;  // the message before which all ranks meet, if there are so many
  int room_ = 0;
  int missing_ = 0;
  std::deque<Ints> sent_;
  std::vector<MPI_Request> sends_;
  std::deque<Receive> receives_;
};

}  // namespace

void messages_in_any_order(Program& program) {
  const Communicator comm = program.any_communicator();
  const Random random = program.random.fork();
  if (comm.is_member()) Traffic{comm, random}.run();
}

}  // namespace differential

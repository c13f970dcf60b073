// Send and receive between two ranks through the drop-in, against MPI's own. docs/performance.md gives the method.
#include <benchmark/benchmark.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <memory>
#include <numeric>
#include <vector>

#include "bench/harness/contest.hpp"
#include "bench/harness/system_mpi.hpp"
#include "lib/text.hpp"

namespace mullion::bench {
namespace {

// The functions of one side of the contest.
struct Library {
  decltype(&MPI_Send) send;
  decltype(&MPI_Recv) recv;
  decltype(&MPI_Sendrecv) sendrecv;
  decltype(&MPI_Isend) isend;
  decltype(&MPI_Irecv) irecv;
  decltype(&MPI_Send_init) send_init;
  decltype(&MPI_Recv_init) recv_init;
  decltype(&MPI_Startall) startall;
  decltype(&MPI_Waitall) waitall;
};

// clang-format off
#define MULLION_LIBRARY(BY) \
  {BY(MPI_Send), BY(MPI_Recv), BY(MPI_Sendrecv), BY(MPI_Isend), BY(MPI_Irecv), BY(MPI_Send_init), BY(MPI_Recv_init), \
   BY(MPI_Startall), BY(MPI_Waitall)}
// clang-format on
const Library ours MULLION_LIBRARY(&);
const Library theirs MULLION_LIBRARY(MULLION_MPIS_OWN);

using Word = std::uint64_t;
constexpr std::size_t window = 64;
constexpr std::size_t largest = std::size_t{16} << 20U;

// The buffers for some messages each way. A sender writes all of a message, and its receiver reads all of it. A strided
// one has runs of 64 bytes, with as many between them.
class Traffic {
 public:
  Traffic(std::size_t bytes, bool is_strided, std::size_t messages)
      : words_(bytes / sizeof(Word)),
        run_(is_strided ? std::min<std::size_t>(words_, 8) : words_),
        extent_(is_strided ? 2 * words_ : words_),
        sent_(messages * extent_),
        received_(messages * extent_) {
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    peer = 1 - rank;
    count = is_strided ? 1 : static_cast<int>(words_);
    if (!is_strided) return;
    const auto run = static_cast<int>(run_);
    MPI_Type_vector(static_cast<int>(words_ / run_), run, 2 * run, MPI_UINT64_T, &type);
    MPI_Type_commit(&type);
  }
  Traffic(const Traffic&) = delete;
  Traffic& operator=(const Traffic&) = delete;
  ~Traffic() {
    if (type != MPI_UINT64_T) MPI_Type_free(&type);
  }

  Word* source(std::size_t message = 0) { return &sent_[message * extent_]; }
  Word* target(std::size_t message = 0) { return &received_[message * extent_]; }

  Word* write(std::size_t message = 0) {
    ++written_;
    for (std::size_t done = 0; done < words_; done += run_) std::fill_n(source(message) + 2 * done, run_, written_);
    return source(message);
  }

  void read(std::size_t message = 0) {
    Word sum = 0;
    for (std::size_t done = 0; done < words_; done += run_)
      sum = std::accumulate(target(message) + 2 * done, target(message) + 2 * done + run_, sum);
    is_right &= sum == ++read_ * words_;
  }

  /// The mean seconds of a turn.
  double time(std::size_t messages, auto turn) const {
    const std::size_t turns = std::clamp<std::size_t>(largest / (words_ * sizeof(Word) + 8192) / messages, 2, 2000);
    MPI_Barrier(MPI_COMM_WORLD);
    const auto start = std::chrono::steady_clock::now();
    for (std::size_t i = 0; i < turns; ++i) turn();
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count() /
           static_cast<double>(turns * messages);
  }

  int rank = 0;
  int peer = 0;
  int count = 0;
  MPI_Datatype type = MPI_UINT64_T;
  bool is_right = true;

 private:
  std::size_t words_, run_, extent_;
  std::vector<Word> sent_, received_;
  Word written_ = 0, read_ = 0;
};

double ping_pong(Traffic& t, const Library& mpi) {
  return t.time(2, [&] {
    if (t.rank == 0) mpi.send(t.write(), t.count, t.type, t.peer, 0, MPI_COMM_WORLD);
    mpi.recv(t.target(), t.count, t.type, t.peer, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    t.read();
    if (t.rank == 1) mpi.send(t.write(), t.count, t.type, t.peer, 0, MPI_COMM_WORLD);
  });
}

double exchange(Traffic& t, const Library& mpi) {
  return t.time(1, [&] {
    mpi.sendrecv(t.write(), t.count, t.type, t.peer, 0, t.target(), t.count, t.type, t.peer, 0, MPI_COMM_WORLD,
                 MPI_STATUS_IGNORE);
    t.read();
  });
}

double stream(Traffic& t, const Library& mpi) {
  std::array<MPI_Request, window> requests{};
  return t.time(window, [&] {
    for (std::size_t i = 0; i < window; ++i) {
      t.rank == 0 ? mpi.isend(t.write(i), t.count, t.type, t.peer, 0, MPI_COMM_WORLD, &requests[i])
                  : mpi.irecv(t.target(i), t.count, t.type, t.peer, 0, MPI_COMM_WORLD, &requests[i]);
    }
    mpi.waitall(window, requests.data(), MPI_STATUSES_IGNORE);
    for (std::size_t i = 0; t.rank == 1 && i < window; ++i) t.read(i);
    t.rank == 0 ? mpi.recv(nullptr, 0, MPI_BYTE, t.peer, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
                : mpi.send(nullptr, 0, MPI_BYTE, t.peer, 1, MPI_COMM_WORLD);
  });
}

// The peer is the neighbour on both sides.
double halo(Traffic& t, const Library& mpi) {
  std::array<MPI_Request, 4> requests{};
  for (const std::size_t side : {0U, 1U}) {
    const auto tag = static_cast<int>(side);
    mpi.recv_init(t.target(side), t.count, t.type, t.peer, tag, MPI_COMM_WORLD, &requests[side]);
    mpi.send_init(t.source(side), t.count, t.type, t.peer, tag, MPI_COMM_WORLD, &requests[2 + side]);
  }
  const double seconds = t.time(2, [&] {
    for (const std::size_t side : {0U, 1U}) t.write(side);
    mpi.startall(4, requests.data());
    mpi.waitall(4, requests.data(), MPI_STATUSES_IGNORE);
    for (const std::size_t side : {0U, 1U}) t.read(side);
  });
  for (MPI_Request& request : requests) MPI_Request_free(&request);
  return seconds;
}

// A ping-pong behind a thousand receives, or messages, of other tags.
template <bool AreReceives>
double behind_others(Traffic& t, const Library& mpi) {
  std::array<MPI_Request, 1000> requests{};
  const auto send_all = [&] {
    for (int tag = 1; tag <= std::ssize(requests); ++tag) mpi.send(nullptr, 0, MPI_BYTE, t.peer, tag, MPI_COMM_WORLD);
  };
  const auto post_all = [&] {
    for (int tag = 1; MPI_Request & request : requests)
      mpi.irecv(nullptr, 0, MPI_BYTE, t.peer, tag++, MPI_COMM_WORLD, &request);
  };
  AreReceives ? post_all() : send_all();
  const double seconds = ping_pong(t, mpi);
  AreReceives ? send_all() : post_all();
  mpi.waitall(requests.size(), requests.data(), MPI_STATUSES_IGNORE);
  return seconds;
}

struct Pattern {
  const char* name;
  double (*run)(Traffic&, const Library&);
  std::size_t messages;
};

void add(const std::string& series, Pattern pattern, std::size_t bytes, bool is_strided) {
  add_cell(detail::text(series, "/", pattern.name, "/", bytes), [=] {
    const auto traffic = std::make_shared<Traffic>(bytes, is_strided, pattern.messages);
    return Match{[=] { return pattern.run(*traffic, ours); }, [=] { return pattern.run(*traffic, theirs); },
                 [=] { return traffic->is_right; }};
  });
}

// A window of the largest messages would take gigabytes.
void add_cells() {
  for (const bool is_strided : {false, true}) {
    for (const Pattern pattern : {Pattern{"ping_pong", ping_pong, 1}, Pattern{"exchange", exchange, 1},
                                  Pattern{"window", stream, window}, Pattern{"halo", halo, 2}}) {
      for (std::size_t bytes = 8; bytes <= largest && bytes * pattern.messages <= 8 * largest; bytes *= 8)
        add(is_strided ? "strided" : "contiguous", pattern, bytes, is_strided);
    }
  }
  add("behind_1000", {"receives", behind_others<true>, 1}, 8, false);
  add("behind_1000", {"messages", behind_others<false>, 1}, 8, false);
}

}  // namespace
}  // namespace mullion::bench

int main(int argc, char** argv) {
  MPI_Init(&argc, &argv);
  int ranks = 0;
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  if (ranks == 2) mullion::bench::add_cells();
  const int status =
      ranks == 2 ? mullion::bench::run_cells(argc, argv) : (std::fputs("This needs two ranks.\n", stderr), 2);
  MPI_Finalize();
  return status;
}

// Random mixes of all that a program can do, with random delays, against plain arithmetic. CHAOS_SEED picks the mix,
// and CHAOS_SECONDS makes it last that long instead of a fixed number of turns.
#include <unistd.h>

#include <deque>
#include <fstream>
#include <numeric>
#include <random>
#include <thread>

#include "coll/algorithms/catalogue.hpp"
#include "lib/text.hpp"
#include "test/support/api_calls.hpp"

namespace mullion::test {
namespace {

constexpr std::size_t most_words = 40000;

std::uint64_t number_from(const char* variable, std::uint64_t fallback) {
  const char* const value = std::getenv(variable);
  return value != nullptr ? std::stoull(value) : fallback;
}

std::size_t resident_kibibytes() {
  std::size_t pages = 0;
  std::ifstream{"/proc/self/statm"} >> pages >> pages;
  return pages * static_cast<std::size_t>(sysconf(_SC_PAGESIZE)) / 1024;
}

// One thread's share. All ranks draw the same turns, and each its own delays.
class Storm {
 public:
  Storm(Team team, MPI_Comm communicator, std::uint64_t seed)
      : whole_(std::move(team)),
        communicator_(communicator),
        common_(seed),
        own_(seed * 1000 + detail::at(whole_.rank())) {
    renew();
  }

  void turn() {
    static constexpr std::array turns{&Storm::blocking_calls, &Storm::blocking_calls, &Storm::calls_in_flight,
                                      &Storm::plan,           &Storm::transfers,      &Storm::signals,
                                      &Storm::keys,           &Storm::messages,       &Storm::own_rma_queues};
    dawdle();
    draw(0, 24) == 0 ? renew() : (this->*turns[draw(0, turns.size() - 1)])();
  }

 private:
  std::size_t draw(std::size_t least, std::size_t most) { return least + common_() % (most - least + 1); }
  std::size_t draw_count() { return draw(0, std::min(std::size_t{1} << draw(0, 16), most_words)); }
  [[nodiscard]] int right() const { return (team_.rank() + 1) % team_.size(); }
  [[nodiscard]] int left() const { return (team_.rank() + team_.size() - 1) % team_.size(); }

  void dawdle() {
    const std::uint64_t luck = own_() % 400;
    if (luck < 20) std::this_thread::sleep_for(std::chrono::microseconds{luck == 0 ? 3000 : own_() % 300});
  }

  // What `rank` writes in this turn.
  [[nodiscard]] std::vector<Word> pattern(int rank, std::size_t count) const {
    std::vector<Word> words(count);
    std::iota(words.begin(), words.end(), stamp_ * 2654435761U + static_cast<Word>(rank) * 40503U);
    return words;
  }

  Case draw_case() {
    return {every_collective[draw(0, every_collective.size() - 1)], draw_count(),
            static_cast<int>(draw(0, 999)) % team_.size(), draw(0, 2) == 0};
  }

  // The whole team, a reordered half of it, or a new one with another algorithm or in checking mode.
  void renew() {
    const detail::Algorithm& algorithm = detail::catalogue()[draw(0, detail::catalogue().size() - 1)];
    const std::size_t kind = draw(0, 3);
    const int colours = static_cast<int>(draw(1, 2));
    const Settings settings{.tune = detail::text(algorithm.collective, ":@", algorithm.name), .check = kind == 3};
    const bool closes = draw(0, 1) == 0;
    if (closes && memory_) memory_->close();
    team_ = kind == 0   ? whole_
            : kind == 1 ? whole_.split(whole_.rank() % colours, -whole_.rank())
                        : Team{communicator_, settings};
    memory_ = region_for_models(team_, most_words);
    if (memory_) counters_ = SharedRegion<std::uint64_t>{team_, 2};
    added_ = signalled_ = 0;
  }

  void blocking_calls() {
    for (std::size_t calls = draw(1, 6); calls > 0; --calls) {
      const Case call = draw_case();
      const bool uses_region = memory_ && own_() % 2 == 0;
      EXPECT_TRUE(gives_right_result(team_, call, uses_region ? memory_->local() : std::span<Word>{}));
      dawdle();
    }
    barrier(team_);
  }

  void calls_in_flight() {
    std::deque<Model> models;
    std::vector<Request> requests;
    for (std::size_t calls = draw(1, 6); calls > 0; --calls) {
      const Case call = draw_case();
      const Model& model = models.emplace_back(call, team_.rank(), team_.size());
      draw(0, 2) == 0 ? call_api(team_, call, model, detached)
                      : requests.push_back(call_api(team_, call, model, nonblocking));
      dawdle();
    }
    std::ranges::shuffle(requests, own_);
    if (own_() % 2 == 0) wait_any(requests);
    wait_all(requests);
    team_.quiet();
    for (const Model& model : models) EXPECT_TRUE(model.is_right());
  }

  void plan() {
    std::vector<Word> input(draw_count());
    std::vector<Word> output(input.size());
    Plan sum = allreduce(team_, input, output, Op::sum, persistent);
    for (Word start = 1; start <= 3; ++start) {
      std::ranges::fill(input, start + static_cast<Word>(team_.rank()));
      Request request = sum.start();
      dawdle();
      request.wait();
      const auto ranks = static_cast<Word>(team_.size());
      EXPECT_EQ(std::ranges::count(output, ranks * start + ranks * (ranks - 1) / 2), std::ssize(output));
    }
  }

  // These three draw alike whether or not there are regions.
  void transfers() {
    const std::size_t count = draw_count();
    const std::uint64_t additions = draw(1, 20);
    if (!memory_) return;
    ++stamp_;
    const std::vector<Word> sent = pattern(team_.rank(), count);
    barrier(team_);
    memory_->on(right()).put(0, sent, detached);
    for (std::uint64_t i = 0; i < additions; ++i) counters_.on(0).apply(0, Op::sum, 1, detached);
    dawdle();
    team_.quiet();
    barrier(team_);
    added_ += additions * detail::at(team_.size());
    EXPECT_TRUE(std::ranges::equal(memory_->local().first(count), pattern(left(), count)));
    EXPECT_TRUE(memory_->on(right()).get(0, count) == sent);
    EXPECT_EQ(counters_.on(0).load(0), added_);
    barrier(team_);
  }

  void signals() {
    const std::size_t count = draw_count();
    if (!memory_) return;
    ++stamp_;
    barrier(team_);
    dawdle();
    memory_->on(right()).put_signal(0, pattern(team_.rank(), count), counters_.on(right()), 1, Signal::add, 1);
    counters_.wait_until(1, Compare::equal, ++signalled_);
    EXPECT_TRUE(std::ranges::equal(memory_->local().first(count), pattern(left(), count)));
    barrier(team_);
  }

  void keys() {
    const std::size_t count = draw_count();
    if (!memory_) return;
    ++stamp_;
    Remote<Word> theirs;
    {
      const OneSidedRegion<Word> own{team_, count};
      std::ranges::copy(pattern(team_.rank(), count), own.local().begin());
      theirs = {team_, allgather(team_, own.key())[detail::at(right())]};
      barrier(team_);
    }
    dawdle();
    EXPECT_TRUE(theirs.get(0, count) == pattern(right(), count));
    theirs = {};
    barrier(team_);
  }

  void messages() {
    ++stamp_;
    const std::vector<Word> sent = pattern(team_.rank(), draw_count());
    std::vector<Word> received(sent.size());
    Request sending = send(team_, sent, right(), nonblocking);
    blocking_calls();
    receive(team_, received, left());
    sending.wait();
    EXPECT_TRUE(received == pattern(left(), sent.size()));
  }

  // The program's own send must move on while its sender is inside Mullion.
  void own_rma_queues() {
    ++stamp_;
    const int ranks = whole_.size();
    const int from = (whole_.rank() + ranks - 1) % ranks;
    const std::vector<Word> sent = pattern(whole_.rank(), draw_count());
    std::vector<Word> received(sent.size());
    const auto count = static_cast<int>(sent.size());
    std::array<MPI_Request, 2> requests{};
    const auto finish = [](MPI_Request& request) {
      for (int done = 0; done == 0; std::this_thread::yield()) MPI_Test(&request, &done, MPI_STATUS_IGNORE);
    };
    MPI_Isend(sent.data(), count, MPI_UINT32_T, (whole_.rank() + 1) % ranks, 0, communicator_, &requests.front());
    dawdle();
    MPI_Irecv(received.data(), count, MPI_UINT32_T, from, 0, communicator_, &requests.back());
    if (own_() % 2 == 0) finish(requests.back());
    barrier(whole_);
    std::ranges::for_each(requests, finish);
    EXPECT_TRUE(received == pattern(from, sent.size()));
  }

  Team whole_;
  Team team_;
  MPI_Comm communicator_;
  std::mt19937_64 common_;
  std::mt19937_64 own_;
  Word stamp_ = 0;
  std::optional<SharedRegion<Word>> memory_;  // empty where MPI makes no windows
  SharedRegion<std::uint64_t> counters_;
  std::uint64_t added_ = 0;
  std::uint64_t signalled_ = 0;
};

void rage(MPI_Comm communicator, std::uint64_t seed, bool reports) {
  using Clock = std::chrono::steady_clock;
  const std::chrono::seconds length{number_from("CHAOS_SECONDS", 0)};
  const Clock::time_point start = Clock::now();
  const Team team{communicator};
  Storm storm{team, communicator, seed};
  std::array<std::vector<std::size_t>, 4> resident;  // by quarter of the time
  std::uint64_t turns = 0;
  do {
    for (const std::uint64_t end = turns + 150; turns < end; ++turns) storm.turn();
    const auto quarter = length.count() > 0 ? 4 * (Clock::now() - start) / length : 0;
    resident[std::min(static_cast<std::size_t>(quarter), resident.size() - 1)].push_back(resident_kibibytes());
  } while (allreduce(team, Clock::now() - start < length && !testing::Test::HasFailure(), Op::logical_and));

  // The peaks depend on how many dropped teams happen to await their end, so a leak shows better in the median.
  std::array<std::size_t, 4> usual{};
  std::ranges::transform(resident, usual.begin(), [](std::vector<std::size_t>& samples) {
    std::ranges::sort(samples);
    return samples.empty() ? 0 : samples[samples.size() / 2];
  });
  allreduce(team, inplace(usual), Op::max);
  if (reports && team.rank() == 0 && length.count() > 0) {
    std::printf("chaos: %zu turns; median resident KiB by quarter: %zu %zu %zu %zu\n", std::size_t{turns}, usual[0],
                usual[1], usual[2], usual[3]);
  }
}

TEST(Chaos, GivesNoWrongValueAndNoHang) {
  const std::uint64_t seed = number_from("CHAOS_SEED", 1);
  std::vector<MPI_Comm> communicators(has_threads() ? 3 : 1);
  for (MPI_Comm& communicator : communicators) MPI_Comm_dup(MPI_COMM_WORLD, &communicator);
  std::vector<std::thread> threads;
  for (std::size_t i = 1; i < communicators.size(); ++i)
    threads.emplace_back(rage, communicators[i], seed + 1000 * i, false);
  rage(communicators[0], seed, true);
  for (std::thread& thread : threads) thread.join();
  for (MPI_Comm& communicator : communicators) MPI_Comm_free(&communicator);
}

}  // namespace
}  // namespace mullion::test

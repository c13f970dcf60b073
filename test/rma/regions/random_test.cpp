// Random one-sided operations against a plain model. Every rank draws all ranks' operations, and performs its own.
// Each rank has a stripe of every part to itself, and all add to one more.
#include <deque>
#include <numeric>
#include <random>

#include "test/support/property.hpp"
#include "test/support/regions.hpp"

namespace mullion::test {
namespace {

enum class Verb : std::uint8_t {
  put,
  get,
  load,
  store,
  exchange,
  compare_exchange,
  sum,
  subtract,
  prod,
  min,
  max,
  bit_xor,
  bit_and,
  bit_or
};
enum class Timing : std::uint8_t { blocking, nonblocking, detached };

constexpr std::size_t stripe = 1500;

template <class T>
struct Call {
  Verb verb{};
  Timing timing{};
  int target = 0;
  bool is_consecutive = false;
  Section section{0, {}};  // for a put or get
  std::vector<std::size_t> offsets;
  std::vector<T> operands;
  std::vector<T> guesses;
  std::vector<T> expected;  // by the model
  std::vector<T> results;
  std::vector<Exchanged<T>> exchanges;
};

template <class T>
T modelled(Verb verb, T element, T operand, T guess) {
  using Wide = std::conditional_t<std::integral<T>, std::uint64_t, T>;
  const auto a = static_cast<Wide>(+element);
  const auto b = static_cast<Wide>(+operand);
  if constexpr (std::integral<T>) {
    if (verb >= Verb::bit_xor)
      return static_cast<T>(verb == Verb::bit_xor ? a ^ b : verb == Verb::bit_and ? a & b : a | b);
  }
  switch (verb) {
    case Verb::get:
    case Verb::load: return element;
    case Verb::compare_exchange: return element == guess ? operand : element;
    case Verb::sum: return static_cast<T>(a + b);
    case Verb::subtract: return static_cast<T>(a - b);
    case Verb::prod: return static_cast<T>(a * b);
    case Verb::min: return std::min(element, operand);
    case Verb::max: return std::max(element, operand);
    default: return operand;
  }
}

// Draws a call on the stripe from `first` on, and applies it to the model of its target's part.
template <class T>
Call<T> draw_call(int target, std::size_t first, std::vector<T>& part, std::mt19937_64& random) {
  Call<T> call;
  call.verb = static_cast<Verb>(draw(0, static_cast<int>(std::integral<T> ? Verb::bit_or : Verb::max)));
  call.timing = static_cast<Timing>(draw(0, 2));
  call.target = target;
  call.is_consecutive = draw(0, 1) == 1;
  const bool goes_one_by_one = call.verb == Verb::compare_exchange || call.verb == Verb::min || call.verb == Verb::max;
  const auto count = draw<std::size_t>(1, draw(0, 2) > 0 || goes_one_by_one ? 12 : stripe);
  const std::size_t start = first + draw<std::size_t>(0, stripe - count);
  if (call.is_consecutive) {
    call.offsets.resize(count);
    std::iota(call.offsets.begin(), call.offsets.end(), start);
  } else if (call.verb <= Verb::get) {
    const auto columns = draw<std::size_t>(1, 9);
    const auto step = draw<std::size_t>(1, 3);
    const auto rows = draw<std::size_t>(1, 40);
    const std::size_t pitch = columns * step + draw<std::size_t>(0, 5);
    call.section = {first + count % 100, {{rows, pitch}, {columns, step}}};
    for (std::size_t i = 0; i < rows * columns; ++i) {
      call.offsets.push_back(call.section.offset() + i / columns * pitch + i % columns * step);
    }
  } else {
    for (std::size_t i = 0; i < count; ++i) call.offsets.push_back(first + random() % std::min(stripe, 2 * count));
  }

  for (const std::size_t offset : call.offsets) {
    const auto operand =
        std::integral<T> ? static_cast<T>(random()) : static_cast<T>(static_cast<double>(random() % 999 + 1) / 777);
    call.operands.push_back(operand);
    call.guesses.push_back(random() % 2 == 0 ? part[offset] : operand);
    call.expected.push_back(part[offset]);
    part[offset] = modelled(call.verb, part[offset], operand, call.guesses.back());
  }
  return call;
}

template <class T>
Request perform(Call<T>& call, const Remote<T>& remote) {
  const std::size_t count = call.offsets.size();
  const bool fetches = call.verb != Verb::put && call.verb != Verb::store && (call.verb < Verb::sum || count % 3 != 0);
  call.verb == Verb::compare_exchange ? call.exchanges.resize(count) : call.results.resize(fetches ? count : 0);
  const std::array<Op, 8> operators{Op::sum, Op::sum, Op::prod, Op::min, Op::max, Op::bit_xor, Op::bit_and, Op::bit_or};

  const auto update = [&](const auto& where, auto how) {
    const auto combine = [&](auto op) {
      return fetches ? remote.fetch(where, op, call.operands, call.results, how)
                     : remote.apply(where, op, call.operands, how);
    };
    switch (call.verb) {
      case Verb::load: return remote.load(where, call.results, how);
      case Verb::store: return remote.store(where, call.operands, how);
      case Verb::exchange: return remote.exchange(where, call.operands, call.results, how);
      case Verb::compare_exchange:
        return remote.compare_exchange(where, call.guesses, call.operands, call.exchanges, how);
      case Verb::subtract: return combine(Op::subtract);
      default: return combine(operators[static_cast<std::size_t>(call.verb) - static_cast<std::size_t>(Verb::sum)]);
    }
  };
  const auto move = [&](const auto& where, auto how) {
    return call.verb == Verb::put ? remote.put(where, call.operands, how) : remote.get(where, call.results, how);
  };
  const auto start = [&](auto how) {
    if (call.verb <= Verb::get) return call.is_consecutive ? move(call.offsets[0], how) : move(call.section, how);
    return call.is_consecutive ? update(call.offsets[0], how) : update(call.offsets, how);
  };
  if (call.timing == Timing::nonblocking) return start(nonblocking);
  call.timing == Timing::blocking ? start(Blocking{}) : start(detached);
  return {};
}

template <class T>
void play(Memory memory) {
  const auto ranks = static_cast<std::size_t>(world().size());
  const Spread<T> data{memory, stripe * ranks + 1};
  std::vector<std::vector<T>> model(ranks, std::vector<T>(stripe * ranks + 1));
  std::mt19937_64 random{draw<std::uint64_t>(0, 1U << 30U)};
  std::deque<Call<T>> own;
  std::vector<Request> requests;
  for (std::size_t turn = 0; turn < 25 * ranks; ++turn) {
    const int target = draw(0, world().size() - 1);
    std::vector<T>& part = model[static_cast<std::size_t>(target)];
    Call<T> call = draw_call(target, turn % ranks * stripe, part, random);
    part.back() = modelled(Verb::sum, part.back(), T{1}, {});
    if (turn % ranks != static_cast<std::size_t>(world().rank())) continue;
    requests.push_back(perform(own.emplace_back(std::move(call)), data[target]));
    data[target].apply(stripe * ranks, Op::sum, 1, detached);
    turn % 2 == 0 ? world().fence() : world().fence(target);
  }
  wait_all(requests);
  world().quiet();
  barrier(world());

  EXPECT_TRUE(std::ranges::equal(data->local(), model[static_cast<std::size_t>(world().rank())]));
  for (const Call<T>& call : own) {
    std::vector<Exchanged<T>> exchanges;
    for (std::size_t i = 0; i < call.exchanges.size(); ++i) {
      exchanges.push_back({call.expected[i] == call.guesses[i], call.expected[i]});
    }
    EXPECT_TRUE((call.results.empty() || call.results == call.expected) && call.exchanges == exchanges)
        << "verb " << static_cast<int>(call.verb) << " on " << call.offsets.size()
        << (call.is_consecutive ? " consecutive " : " scattered ") << to_string(dtype_of<T>);
  }
}

using RandomOperations = OnAnyMemory;
INSTANTIATE_TEST_SUITE_P(Regions, RandomOperations, any_memory, name_of_memory);

TEST_P(RandomOperations, AgreeWithAPlainModel) {
  check_property(3, Shrinking::off, [] {
    play<std::int8_t>(GetParam());
    play<std::uint16_t>(GetParam());
    play<std::int32_t>(GetParam());
    play<std::uint64_t>(GetParam());
    play<double>(GetParam());
  });
}

}  // namespace
}  // namespace mullion::test

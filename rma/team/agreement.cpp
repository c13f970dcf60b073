#include "rma/team/agreement.hpp"

#include <algorithm>

#include "rma/watch/wait.hpp"

namespace mullion::detail {
namespace {

// A rank in another call may send more than this one expects. With this much to spare, its call's id still arrives.
constexpr std::size_t spare_bytes = 256;

// Sends to the rank `hops` behind, and returns as many bytes from the rank `hops` ahead.
std::vector<std::byte> shift(TeamContext& context, int hops, std::span<const std::byte> payload) {
  const CallId call = context.monitor.current();
  const int behind = (context.rank() - hops + context.size()) % context.size();
  const int ahead = (context.rank() + hops) % context.size();

  std::vector<std::byte> message(sizeof call + payload.size());
  std::memcpy(message.data(), &call, sizeof call);
  std::ranges::copy(payload, message.begin() + sizeof call);
  TransportRequest sent =
      context.endpoint.send(behind, context.agreement_tag, {.bytes = message, .label = call.digest});

  message.resize(message.size() + spare_bytes);
  TransportRequest arrival = context.endpoint.receive(ahead, context.agreement_tag, message);
  wait_until(context.monitor, ahead, [&] { return arrival.test(); });
  wait_until(context.monitor, behind, [&] { return sent.test(); });

  CallId theirs;
  std::memcpy(&theirs, message.data(), sizeof theirs);
  if (arrival.label() != call.digest) {
    context.monitor.diverged(call, ahead, theirs.digest == arrival.label() ? std::optional{theirs} : std::nullopt);
  }
  return {message.begin() + sizeof call, message.end() - spare_bytes};
}

}  // namespace

void minimum(TeamContext& context, std::span<std::uint64_t> words) {
  for (std::int64_t hops = 1; hops < context.size(); hops *= 2) {
    const std::vector<std::byte> theirs = shift(context, static_cast<int>(hops), std::as_bytes(words));
    for (std::size_t i = 0; i < words.size(); ++i) {
      std::uint64_t word = 0;
      std::memcpy(&word, &theirs[i * sizeof word], sizeof word);
      words[i] = std::min(words[i], word);
    }
  }
}

std::vector<std::byte> gather_all_bytes(TeamContext& context, std::span<const std::byte> record) {
  std::vector<std::byte> records{record.begin(), record.end()};  // this rank's, then those of the ranks ahead
  for (int held = 1; held < context.size();) {
    const int wanted = std::min(held, context.size() - held);
    const std::vector<std::byte> more = shift(context, held, std::span{records}.first(at(wanted) * record.size()));
    records.insert(records.end(), more.begin(), more.end());
    held += wanted;
  }
  std::rotate(records.begin(), records.end() - context.rank() * std::ssize(record), records.end());
  return records;
}

std::string broadcast_text(TeamContext& context, const std::string& message, int root) {
  const bool is_root = context.rank() == root;
  const std::size_t length = minimum(context, is_root ? message.size() : no_value);
  std::vector<std::uint64_t> words(length / sizeof(std::uint64_t) + 1, no_value);
  if (is_root) std::memcpy(words.data(), message.data(), length);
  minimum(context, words);
  return {reinterpret_cast<const char*>(words.data()), length};
}

void throw_if_any(TeamContext& context, const std::optional<Error>& error) {
  const std::uint64_t culprit = minimum(context, error ? at(context.rank()) : no_value);
  if (culprit == no_value) return;
  const std::string own = error ? static_cast<char>(error->code()) + std::string{error->what()} : std::string{};
  const std::string agreed = broadcast_text(context, own, static_cast<int>(culprit));
  throw Error{static_cast<ErrorCode>(agreed.front()), agreed.substr(1)};
}

}  // namespace mullion::detail

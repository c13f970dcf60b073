#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "coll/schedule/problem.hpp"
#include "coll/schedule/step.hpp"

namespace mullion::detail {

/// How many rounds may use scratch, or have an awaited block on loan, at once.
inline constexpr std::size_t rounds_in_flight = 4;

/// A slice that is longer than any block.
inline constexpr std::size_t no_slicing = ~std::size_t{0} / 2;

/// A step may run round k once `step` has run round k - lag.
struct Dependency {
  std::size_t step = 0;
  std::size_t lag = 0;
};

struct PlannedStep {
  std::vector<Source> sources;
  Blocks target;
  std::vector<Link> receivers;
  Lane lane = Lane::first;
  std::vector<std::size_t> counts;  ///< of its blocks, none of them 0
  std::optional<Block> loan;        ///< what it sends, if that may be read in place
  bool by_put = false;
  std::optional<Framing> framing;

  std::vector<Dependency> after;
  std::vector<std::size_t> dependents;
  std::vector<std::size_t> lenders;  ///< the steps whose loans it overwrites

  std::size_t first_source = 0;    ///< how many sources the steps before it have
  std::size_t first_receiver = 0;  ///< likewise
};

/// "receive-reduce-send"
std::string name_of(const PlannedStep& step);

/// What a rank tells the sender of a message that goes by put, as the call begins.
struct Invitation {
  Link link;
  std::optional<Block> target;  ///< empty if an earlier step uses it, so that it must not be written yet
};

/// The bytes of a call's buffers.
struct Reach {
  std::size_t input = 0;
  std::size_t output = 0;
};

/// A schedule made ready to run. Round k runs every step on slice k of its blocks, and a step runs as soon as its
/// dependencies allow: those of its data, and those that keep each link's messages in the order of round and step.
struct StepGraph {
  std::string_view algorithm;
  std::vector<PlannedStep> steps;
  std::vector<std::size_t> sending_steps;
  std::vector<Invitation> invitations;
  std::size_t slice = 0;  ///< elements
  std::size_t rounds = 1;
  std::size_t scratch_frame = 0;  ///< elements of scratch for one round; scratch offsets are within it
  std::size_t sources = 0;
  std::size_t receivers = 0;
  Block moves_to_start{};         ///< of the output, once all steps are done
  std::optional<Reach> exposed;   ///< if its messages go by the exposed channel
  std::optional<Problem> uneven;  ///< what it solves, if that is a v form
};

/// No message of the result is longer than `slice` elements, or than one frame if that is more.
StepGraph compile(std::vector<Step> schedule, std::size_t slice);

}  // namespace mullion::detail

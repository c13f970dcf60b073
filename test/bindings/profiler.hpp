#pragma once

namespace mullion::test {

/// How many collective calls have reached the profiler, which comes after the drop-in in link order.
int forwarded_calls();

}  // namespace mullion::test

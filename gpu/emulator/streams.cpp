// Emulated streams and events. Each stream has a thread.
#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <thread>
#include <vector>

#include "gpu/emulator/emulator.hpp"
#include "lib/immortal.hpp"

namespace mullion::emulator {

struct Queue;

// A point in a stream.
struct Mark {
  std::shared_ptr<Queue> queue{};
  std::uint64_t jobs = 0;
};
using Marks = std::vector<Mark>;

struct Job {
  Marks after;
  std::function<void()> work;
};

struct Queue {
  bool follows_default = true;  // and the default stream follows it
  bool is_destroyed = false;
  std::deque<Job> jobs{};
  std::uint64_t started = 0;
  std::uint64_t finished = 0;
  std::condition_variable has_work{};
};

}  // namespace mullion::emulator

struct ihipEvent_t {
  mullion::emulator::Marks marks;
  std::shared_ptr<std::uint64_t> time;
};

namespace mullion::emulator {
namespace {

class Streams {
 public:
  Streams() { queues_[nullptr] = start(true); }

  hipStream_t create(bool follows_default) {
    const std::shared_ptr<Queue> queue = start(follows_default);
    const std::lock_guard lock{mutex_};
    return queues_.emplace(reinterpret_cast<hipStream_t>(queue.get()), queue).first->first;
  }

  void destroy(hipStream_t stream) {
    await(ends_of(stream));
    const std::lock_guard lock{mutex_};
    const std::shared_ptr<Queue> queue = queues_.extract(stream).mapped();
    queue->is_destroyed = true;
    queue->has_work.notify_one();
  }

  Mark add(hipStream_t stream, Marks after, std::function<void()> work) {
    for (Mark& mark : ends_of(stream)) after.push_back(std::move(mark));
    const std::lock_guard lock{mutex_};
    const std::shared_ptr<Queue>& queue = queues_.at(stream);
    if (queue->follows_default) after.push_back(end_of(queues_.at(nullptr)));
    queue->jobs.push_back({std::move(after), std::move(work)});
    queue->has_work.notify_one();
    return {queue, ++queue->started};
  }

  // What a wait for the stream covers.
  Marks ends_of(hipStream_t stream) {
    return ends([stream](hipStream_t other, const Queue& queue) {
      return other == stream || (stream == nullptr && queue.follows_default);
    });
  }

  template <class Choose>
  Marks ends(Choose choose) {
    const std::lock_guard lock{mutex_};
    Marks marks;
    for (const auto& [stream, queue] : queues_) {
      if (choose(stream, *queue)) marks.push_back(end_of(queue));
    }
    return marks;
  }

  hipError_t query(const Marks& marks) {
    if (const hipError_t error = check_captures()) return error;
    const std::lock_guard lock{mutex_};
    return are_passed(marks) ? hipSuccess : hipErrorNotReady;
  }

  hipError_t await(const Marks& marks) {
    if (const hipError_t error = check_captures()) return error;
    std::unique_lock lock{mutex_};
    has_moved_.wait(lock, [&] { return are_passed(marks); });
    return hipSuccess;
  }

 private:
  static Mark end_of(const std::shared_ptr<Queue>& queue) { return {queue, queue->started}; }

  static bool are_passed(const Marks& marks) {
    return std::all_of(marks.begin(), marks.end(), [](const Mark& mark) { return mark.queue->finished >= mark.jobs; });
  }

  std::shared_ptr<Queue> start(bool follows_default) {
    auto queue = std::make_shared<Queue>();
    queue->follows_default = follows_default;
    std::thread{[this, queue] { serve(*queue); }}.detach();
    return queue;
  }

  void serve(Queue& queue) {
    std::unique_lock lock{mutex_};
    for (;; queue.jobs.pop_front()) {
      queue.has_work.wait(lock, [&] { return queue.is_destroyed || !queue.jobs.empty(); });
      if (queue.jobs.empty()) return;
      const Job& job = queue.jobs.front();
      has_moved_.wait(lock, [&] { return are_passed(job.after); });
      lock.unlock();
      job.work();
      lock.lock();
      ++queue.finished;
      has_moved_.notify_all();
    }
  }

  std::mutex mutex_;  // also for every Queue
  std::condition_variable has_moved_;
  std::map<hipStream_t, std::shared_ptr<Queue>> queues_;
};

Streams& streams() {
  static detail::Immortal<Streams> instance;
  return instance.value;
}

}  // namespace

void enqueue(hipStream_t stream, std::function<void()> work) {
  if (!capture(stream, work)) streams().add(stream, {}, std::move(work));
}

}  // namespace mullion::emulator

using namespace mullion::emulator;

hipError_t hipDeviceSynchronize() {
  return streams().await(streams().ends([](hipStream_t /*stream*/, const Queue& /*queue*/) { return true; }));
}

hipError_t hipStreamCreate(hipStream_t* stream) { return hipStreamCreateWithFlags(stream, hipStreamDefault); }

hipError_t hipStreamCreateWithFlags(hipStream_t* stream, unsigned flags) {
  *stream = streams().create(flags != hipStreamNonBlocking);
  return hipSuccess;
}

hipError_t hipStreamDestroy(hipStream_t stream) {
  if (stream == nullptr) return noted(hipErrorInvalidValue);
  streams().destroy(stream);
  return hipSuccess;
}

hipError_t hipStreamQuery(hipStream_t stream) { return streams().query(streams().ends_of(stream)); }
hipError_t hipStreamSynchronize(hipStream_t stream) { return streams().await(streams().ends_of(stream)); }

hipError_t hipStreamWaitEvent(hipStream_t stream, hipEvent_t event, unsigned /*flags*/) {
  streams().add(stream, event->marks, [] {});
  return hipSuccess;
}

hipError_t hipEventCreate(hipEvent_t* event) { return hipEventCreateWithFlags(event, hipEventDefault); }

hipError_t hipEventCreateWithFlags(hipEvent_t* event, unsigned /*flags*/) {
  *event = std::make_unique<ihipEvent_t>().release();
  return hipSuccess;
}

hipError_t hipEventDestroy(hipEvent_t event) {
  const std::unique_ptr<ihipEvent_t> owner{event};
  return hipSuccess;
}

hipError_t hipEventRecord(hipEvent_t event, hipStream_t stream) {
  event->time = std::make_shared<std::uint64_t>();
  event->marks = {streams().add(stream, {}, [time = event->time] { *time = nanoseconds(); })};
  return hipSuccess;
}

hipError_t hipEventQuery(hipEvent_t event) { return streams().query(event->marks); }
hipError_t hipEventSynchronize(hipEvent_t event) { return streams().await(event->marks); }

hipError_t hipEventElapsedTime(float* milliseconds, hipEvent_t start, hipEvent_t end) {
  if (!start->time || !end->time) return noted(hipErrorInvalidValue);
  if (hipEventQuery(start) != hipSuccess || hipEventQuery(end) != hipSuccess) return hipErrorNotReady;
  *milliseconds = static_cast<float>(static_cast<std::int64_t>(*end->time - *start->time)) / 1e6F;
  return hipSuccess;
}

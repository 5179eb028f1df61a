#pragma once

#include <chrono>
#include <future>
#include <optional>
#include <thread>

#include "barlease/error.h"

namespace barlease::cli {

// Returns what `ask` returns or throws, or nothing if the broker has not answered within
// `patience`. The library waits far longer for a stopped broker, and a call cannot be cancelled. So
// when it returns nothing a thread is still in the call, and the program must end with _Exit.
template <class Ask>
auto AskBriefly(Ask ask, std::chrono::seconds patience) -> std::optional<decltype(ask())> {
  std::packaged_task<decltype(ask())()> task(std::move(ask));
  auto answer = task.get_future();
  std::thread asker(std::move(task));
  if (answer.wait_for(patience) == std::future_status::timeout) {
    asker.detach();
    return std::nullopt;
  }
  asker.join();
  return answer.get();
}

// What a subcommand throws when AskBriefly has returned nothing.
struct BrokerIsSilent : UnavailableError {
  BrokerIsSilent()
      : UnavailableError(Reason::kBrokerUnavailable,
                         "the broker does not answer; see whether it is stopped, and its log") {}
};

}  // namespace barlease::cli

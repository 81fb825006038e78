#pragma once

#include "core/benchmark/case.hpp"
#include "runner/protocol.hpp"

namespace shakedown {

/// The command with which a rank starts its own program as a worker.
inline constexpr std::string_view worker_command = "--worker";

/// The whole life of a worker: it answers its rank until that closes the socket or dies.
[[noreturn]] void serve_as_worker();

/// Runs a case in this process, and writes its dump if the request names one.
Outcome run_request(const CaseRequest& request, Device& device, CaseHooks hooks);

}  // namespace shakedown

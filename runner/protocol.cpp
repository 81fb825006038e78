#include "runner/protocol.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cerrno>

#include "runner/awake_clock.hpp"

namespace shakedown {
namespace {

/// A worker whose memory has gone bad can send anything.
constexpr Count longest_body = gibibyte;
/// A message that has begun is given this long to end, however late it is.
constexpr Seconds time_to_finish{5};

enum class Wait { ready, closed, timed_out };

Wait read_exactly(int socket, std::string& bytes, std::optional<Seconds> patience) {
  const AwakeClock clock;
  for (Count got = 0; got < bytes.size();) {
    const Seconds left = patience ? *patience - clock.elapsed() : AwakeClock::tick;
    const auto nap = std::chrono::ceil<std::chrono::milliseconds>(
        std::clamp(left, Seconds(0), AwakeClock::tick));
    pollfd readable{socket, POLLIN, 0};
    const int events = poll(&readable, 1, patience ? static_cast<int>(nap.count()) : -1);
    if (events == 0 && left <= Seconds(0)) return Wait::timed_out;
    if (events <= 0) continue;
    const ssize_t count = recv(socket, bytes.data() + got, bytes.size() - got, 0);
    if (count == 0 || (count < 0 && errno != EINTR)) return Wait::closed;
    got += std::max<ssize_t>(count, 0);
  }
  return Wait::ready;
}

}  // namespace

bool send_message(int socket, const Message& message) {
  const std::string bytes =
      static_cast<char>(message.word) + encode<Count>(message.body.size()) + message.body;
  for (std::string_view rest = bytes; !rest.empty();) {
    const ssize_t sent = send(socket, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return false;
    rest.remove_prefix(std::max<ssize_t>(sent, 0));
  }
  return true;
}

Received receive_message(int socket, std::optional<Seconds> patience) {
  std::string header(1 + sizeof(Count), '\0');
  Wait wait = read_exactly(socket, header, patience);
  if (wait != Wait::ready) return {.timed_out = wait == Wait::timed_out};
  const auto length = decode<Count>(header.substr(1));
  if (length > longest_body) return {};

  Message message{static_cast<Word>(header[0]), std::string(length, '\0')};
  wait =
      read_exactly(socket, message.body, patience ? std::optional(time_to_finish) : std::nullopt);
  if (wait != Wait::ready) return {.timed_out = wait == Wait::timed_out};
  return {std::move(message)};
}

}  // namespace shakedown

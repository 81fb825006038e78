#pragma once

#include <string>
#include <vector>

#include "runner/launch.hpp"
#include "runner/protocol.hpp"
#include "runner/run.hpp"

// What `accept` and `health` ask of the processes that they start, which read it from a file.
namespace shakedown {

/// A handshake tries a case that a whole team failed on two of its nodes; its results are not kept.
enum class Stage {
  roll_call,
  handshake,
  node,
  host,
  node_collective,
  links,
  fabric,
  burn,
  load,
  health
};
constexpr auto names_of(Stage /*tag*/) {
  return std::array{"roll call", "handshake", "node", "host",        "node collective",
                    "links",     "fabric",    "burn", "fabric load", "health"};
}
constexpr bool uses_mpi(Stage stage) {
  return stage == Stage::handshake || stage == Stage::node_collective || stage == Stage::links ||
         stage == Stage::fabric || stage == Stage::load;
}
constexpr bool spans_nodes(Stage stage) {
  return uses_mpi(stage) && stage != Stage::node_collective;
}

struct Task {
  CaseRequest request;
  bool stagger = false;
  bool is_vital = false;  ///< on GPUs, no other case of its benchmark can stand for it

  std::string name() const { return request.benchmark + " " + request.params; }

  static void fields(auto& self, auto&& visit) {
    visit("request", self.request);
    visit("stagger", self.stagger);
  }
};

struct Order {
  Stage stage = Stage::node;
  int attempt = 0;
  std::vector<std::string> nodes;  ///< as the launcher names them
  std::vector<Task> tasks;
  std::string folder;  ///< to work in
  std::string output;
  std::string backend = "auto";
  std::vector<std::string> devices;
  double timeout = 0;
  double stop_after = 0;  ///< if not 0, no case begins after so many seconds
  std::vector<std::string> plugins;
  RunInfo info;

  static void fields(auto& self, auto&& visit) {
    visit("stage", self.stage);
    visit("attempt", self.attempt);
    visit("nodes", self.nodes);
    visit("tasks", self.tasks);
    visit("folder", self.folder);
    visit("output", self.output);
    visit("backend", self.backend);
    visit("devices", self.devices);
    visit("timeout", self.timeout);
    visit("stop_after", self.stop_after);
    visit("plugins", self.plugins);
    visit("info", self.info);
  }
};

/// The command that carries out an order.
inline constexpr const char* order_command = "stage";

/// A node's answer to the roll call, which asks no driver.
struct Presence {
  std::string host;
  std::string boot;  ///< the same for nodes that are one machine, and new after a restart
  Count cores = 0;
  Count gpus = 0;  ///< on its bus

  static void fields(auto& self, auto&& visit) {
    visit("host", self.host);
    visit("boot", self.boot);
    visit("cores", self.cores);
    visit("gpus", self.gpus);
  }
};

Presence own_presence();

/// From now on, a blank line on stderr every few seconds shows that this node is alive.
void start_heartbeat();

/// An order that runs cases as `options` say, without its cases.
Order order_like(const RunOptions& options);
RunOptions options_of(const Order& order);

/// A file that only this version of shakedown reads. These throw Error.
void write_note(const std::string& path, const std::string& bytes);
std::string read_note(const std::string& path);

}  // namespace shakedown

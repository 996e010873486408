// A timed input for a C++ compiler.
#include <functional>
#include <memory>
#include <queue>
#include <string>
#include <unordered_map>

struct Node {
  std::string name;
  std::vector<std::shared_ptr<Node>> next;
};

std::unordered_map<std::string, int> distances(std::shared_ptr<Node> from, std::function<int(const Node &)> cost) {
  std::unordered_map<std::string, int> found;
  std::priority_queue<std::pair<int, Node *>> pending;
  for (pending.emplace(0, from.get()); !pending.empty();) {
    auto [distance, node] = pending.top();
    pending.pop();
    if (found.emplace(node->name, -distance).second)
      for (auto &next : node->next)
        pending.emplace(distance - cost(*next), next.get());
  }
  return found;
}

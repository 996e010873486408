// Ordinary optimised C++, with inlining, templates, exceptions and a jump table. The page warms its module on it.
#include <algorithm>
#include <map>
#include <stdexcept>
#include <vector>

namespace {

struct Step {
  int operation;
  long operand;
};

long apply(const Step &step, long value) {
  switch (step.operation) {
  case 0: return value + step.operand;
  case 1: return value ^ step.operand << 3;
  case 2: return value % 1021 * step.operand;
  case 3: return value / (step.operand | 1);
  case 4: return std::max(value, step.operand);
  case 5: return value >> 2;
  default: throw std::out_of_range("no such operation");
  }
}

} // namespace

int main(int count, char **) {
  std::vector<Step> steps;
  for (long i = 0; i < 1000 * count; i++) steps.push_back({int(i % 7), i * 7919 % 613});
  std::sort(steps.begin(), steps.end(), [](const Step &a, const Step &b) { return a.operand < b.operand; });
  std::map<long, int> seen;
  long value = 1;
  for (const Step &step : steps) {
    try {
      seen[value = apply(step, value)]++;
    } catch (const std::exception &) {
      seen.erase(value);
    }
  }
  return seen.empty();
}

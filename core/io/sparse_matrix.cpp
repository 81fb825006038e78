#include "core/io/sparse_matrix.hpp"

#include <algorithm>
#include <numeric>

namespace shakedown {
namespace {

using Entry = SparseMatrix::Entry;

constexpr auto place = [](const Entry& entry) { return Count{entry.row} << 32U | entry.column; };

/// Files mostly go column by column, and then a stable counting sort by row is all it takes.
void sort(SparseMatrix& matrix) {
  // Rows share buckets where they outnumber the entries, to keep memory in proportion.
  unsigned shift = 0;
  while (matrix.rows >> shift > matrix.entries.size()) ++shift;
  HostVector<Count> cursors((matrix.rows >> shift) + 1, 0);
  for (const Entry& entry : matrix.entries) ++cursors[entry.row >> shift];
  std::exclusive_scan(cursors.begin(), cursors.end(), cursors.begin(), Count{0});

  HostVector<Entry> sorted(matrix.entries.size());
  for (const Entry& entry : matrix.entries) sorted[cursors[entry.row >> shift]++] = entry;
  matrix.entries = std::move(sorted);

  Entry* first = matrix.entries.data();
  for (const Count end : cursors) {
    Entry* const last = matrix.entries.data() + end;
    if (!std::ranges::is_sorted(first, last, {}, place)) {
      std::ranges::stable_sort(first, last, {}, place);
    }
    first = last;
  }
}

}  // namespace

void sort_and_sum(SparseMatrix& matrix) {
  if (!std::ranges::is_sorted(matrix.entries, {}, place)) sort(matrix);
  Count kept = 0;
  for (const Entry& entry : matrix.entries) {
    if (kept > 0 && place(matrix.entries[kept - 1]) == place(entry)) {
      matrix.entries[kept - 1].value += entry.value;
    } else {
      matrix.entries[kept++] = entry;
    }
  }
  matrix.entries.resize(kept);
}

}  // namespace shakedown

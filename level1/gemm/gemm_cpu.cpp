// Goto's method: a tile of C stays in registers while a few rows of A come from L1 and a packed
// block of B streams from L2, so the multiply-add units are the limit. Each thread owns a rectangle
// of C and packs its own operands. That repeats some packing, but no thread waits for another or
// reads from another's cache, which is what costs most across sockets and chiplets.
#include "level1/gemm/gemm.hpp"

#include <algorithm>

#include "core/cpu/threads.hpp"
#include "level1/gemm/thread_grid.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "level1/gemm/gemm_cpu.cpp"
#include <hwy/foreach_target.h>

#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace shakedown::gemm::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr Count cache_line = 64;
constexpr bool is_avx512 = HWY_TARGET == HWY_AVX3;

/// A tile's sums take 12 of 16 registers, or 24 of AVX-512's 32.
constexpr Count tile_rows = is_avx512 ? 12 : 6;
constexpr Count tile_vectors = 2;
template <typename T>
constexpr Count lanes = hn::MaxLanes(hn::ScalableTag<T>());
template <typename T>
constexpr Count tile_columns = tile_vectors * lanes<T>;

template <typename T>
constexpr Count block_depth = 2 * kibibyte / sizeof(T);
/// A block of B is 256 KiB, or 512 KiB with AVX-512: half of the L2 of such processors.
constexpr Count block_columns = is_avx512 ? 256 : 128;
/// A block of A is about 2 MiB, one core's share of L3.
constexpr Count block_rows = 1032;
static_assert(block_rows % tile_rows == 0);
/// The extra line keeps the rows of a tile in different cache sets.
template <typename T>
constexpr Count packed_a_stride = block_depth<T> + cache_line / sizeof(T);

template <typename T>
struct View {
  T* data;
  Count stride;

  T* at(Count row, Count column) const { return data + row * stride + column; }
  View from(Count row, Count column) const { return {at(row, column), stride}; }
};

template <typename T>
HWY_INLINE void copy_row(const T* from, T* to, Count size) {
  const hn::ScalableTag<T> tag;
  const Count whole = size - size % lanes<T>;
  for (Count i = 0; i < whole; i += lanes<T>) hn::StoreU(hn::LoadU(tag, from + i), tag, to + i);
  for (Count i = whole; i < size; ++i) to[i] = from[i];
}

template <typename T>
constexpr Count square_side = std::min(lanes<T>, 16 / sizeof(T));

template <typename T>
HWY_INLINE void transpose_square(View<const T> from, View<T> to) {
#if HWY_TARGET == HWY_SCALAR
  *to.data = *from.data;
#else
  constexpr Count side = square_side<T>;
  const hn::CappedTag<T, side> tag;
  hn::Vec<decltype(tag)> rows[side];
  for (Count i = 0; i < side; ++i) rows[i] = hn::LoadU(tag, from.at(i, 0));
  for (Count round = 1; round < side; round *= 2) {
    hn::Vec<decltype(tag)> mixed[side];
    for (Count i = 0; i < side / 2; ++i) {
      mixed[2 * i] = hn::InterleaveLower(tag, rows[i], rows[i + side / 2]);
      mixed[2 * i + 1] = hn::InterleaveUpper(tag, rows[i], rows[i + side / 2]);
    }
    for (Count i = 0; i < side; ++i) rows[i] = mixed[i];
  }
  for (Count i = 0; i < side; ++i) hn::StoreU(rows[i], tag, to.at(i, 0));
#endif
}

/// `from` is rows x columns.
template <typename T>
void transpose(View<const T> from, View<T> to, Count rows, Count columns) {
  constexpr Count side = square_side<T>;
  const Count whole_rows = rows - rows % side;
  const Count whole_columns = columns - columns % side;
  for (Count i = 0; i < whole_rows; i += side) {
    for (Count j = 0; j < whole_columns; j += side)
      transpose_square(from.from(i, j), to.from(j, i));
  }
  for (Count i = 0; i < rows; ++i) {
    for (Count j = i < whole_rows ? whole_columns : 0; j < columns; ++j) {
      *to.at(j, i) = *from.at(i, j);
    }
  }
}

/// Lays out a block of op(A) by rows, with zeros up to a whole tile.
template <typename T>
void pack_a(View<const T> a, bool transposed, cpu::Range rows, cpu::Range depth, T* packed) {
  const View<T> to{packed, packed_a_stride<T>};
  if (transposed) {
    // In strips, so that the lines being written stay in L1 until they are full.
    constexpr Count strip = 128;
    for (Count i = 0; i < rows.size(); i += strip) {
      transpose(a.from(depth.begin, rows.begin + i), to.from(i, 0), depth.size(),
                std::min(strip, rows.size() - i));
    }
  } else {
    for (Count i = 0; i < rows.size(); ++i) {
      copy_row(a.at(rows.begin + i, depth.begin), to.at(i, 0), depth.size());
    }
  }
  std::fill(to.at(rows.size(), 0), to.at(round_up(rows.size(), tile_rows), 0), T{0});
}

/// Lays out a block of op(B) as panels, each as wide as a tile, with zeros up to a whole panel.
template <typename T>
void pack_b(View<const T> b, bool transposed, cpu::Range depth, cpu::Range columns, T* packed) {
  constexpr Count width = tile_columns<T>;
  const auto panel = [&](Count column) { return View<T>{packed + column * depth.size(), width}; };
  const Count whole = columns.size() - columns.size() % width;
  if (whole < columns.size()) std::fill_n(panel(whole).data, depth.size() * width, T{0});
  if (transposed) {
    for (Count j = 0; j < columns.size(); j += width) {
      transpose(b.from(columns.begin + j, depth.begin), panel(j),
                std::min(width, columns.size() - j), depth.size());
    }
    return;
  }
  // A few rows at a time: the panels are a power of two apart, and so share cache sets.
  constexpr Count strip = 8;
  for (Count first = 0; first < depth.size(); first += strip) {
    for (Count j = 0; j < columns.size(); j += width) {
      for (Count p = first; p < std::min(first + strip, depth.size()); ++p) {
        const T* const from = b.at(depth.begin + p, columns.begin + j);
        if (p + strip < depth.size()) __builtin_prefetch(from + strip * b.stride);
        if (j < whole) {
          copy_row(from, panel(j).at(p, 0), width);
        } else {
          copy_row(from, panel(j).at(p, 0), columns.size() - whole);
        }
      }
    }
  }
}

/// Multiplies packed rows of A by a panel of B, and stores the tile in `c` or adds it.
template <typename T>
HWY_NOINLINE void multiply_tile(const T* a, const T* b, Count depth, View<T> c, bool add) {
  const hn::ScalableTag<T> tag;
  hn::Vec<decltype(tag)> sums[tile_rows][tile_vectors];
#pragma GCC unroll 16
  for (Count i = 0; i < tile_rows; ++i) {
    for (Count v = 0; v < tile_vectors; ++v) {
      sums[i][v] = hn::Zero(tag);
      __builtin_prefetch(c.at(i, v * lanes<T>));
    }
  }
#pragma GCC unroll 4
  for (const T* const end = a + depth; a != end; ++a, b += tile_columns<T>) {
#pragma GCC unroll 16
    for (Count i = 0; i < tile_rows; ++i) {
      const auto factor = hn::Set(tag, a[i * packed_a_stride<T>]);
      for (Count v = 0; v < tile_vectors; ++v) {
        sums[i][v] = hn::MulAdd(factor, hn::Load(tag, b + v * lanes<T>), sums[i][v]);
      }
    }
  }
#pragma GCC unroll 16
  for (Count i = 0; i < tile_rows; ++i) {
    for (Count v = 0; v < tile_vectors; ++v) {
      T* const place = c.at(i, v * lanes<T>);
      hn::StoreU(add ? hn::Add(sums[i][v], hn::LoadU(tag, place)) : sums[i][v], tag, place);
    }
  }
}

/// The same, where only `rows` x `columns` of the tile lie within C.
template <typename T>
void multiply_edge(const T* a, const T* b, Count depth, View<T> c, bool add, Count rows,
                   Count columns) {
  T storage[tile_rows * tile_columns<T>];
  const View<T> tile{storage, tile_columns<T>};
  multiply_tile(a, b, depth, tile, false);
  for (Count i = 0; i < rows; ++i) {
    for (Count j = 0; j < columns; ++j) *c.at(i, j) = *tile.at(i, j) + (add ? *c.at(i, j) : 0);
  }
}

template <typename T>
void multiply_block(const T* packed_a, const T* packed_b, Count rows, Count columns, Count depth,
                    View<T> c, bool add) {
  for (Count i = 0; i < rows; i += tile_rows) {
    const T* const a = packed_a + i * packed_a_stride<T>;
    for (Count j = 0; j < columns; j += tile_columns<T>) {
      const T* const b = packed_b + j * depth;
      if (i + tile_rows <= rows && j + tile_columns<T> <= columns) {
        multiply_tile(a, b, depth, c.from(i, j), add);
      } else {
        multiply_edge(a, b, depth, c.from(i, j), add, std::min(tile_rows, rows - i),
                      std::min(tile_columns<T>, columns - j));
      }
    }
  }
}

/// Calls `visit` with nearly equal pieces of `range`, none above `most`, a multiple of `grain`.
template <typename Visit>
void for_each_block(cpu::Range range, Count most, Count grain, const Visit& visit) {
  const Count blocks = ceil_div(range.size(), most);
  for (Count block = 0; block < blocks; ++block) {
    const cpu::Range piece = cpu::share_of(range.size(), block, blocks, grain);
    visit(cpu::Range{range.begin + piece.begin, range.begin + piece.end});
  }
}

template <typename T>
class Plan {
 public:
  static typename Gemm<T>::Call make(Device& device, const Problem& problem) {
    return Plan(device, problem);
  }

  void operator()(In<T> a, In<T> b, Out<T> c, Stream& /*stream*/) const {
    check_sizes(problem_, a, b, c);
    if (problem_.k == 0) std::fill_n(c.data(), c.size(), T{0});
    if (problem_.k == 0 || c.empty()) return;
    cpu::parallel_for(grid_.size(), [&](cpu::Range parts) {
      for (Count part = parts.begin; part < parts.end; ++part) {
        multiply_part(part, {a.data(), problem_.a_stride()}, {b.data(), problem_.b_stride()},
                      {c.data(), problem_.n});
      }
    });
  }

 private:
  static constexpr Count packed_b_size = block_depth<T> * block_columns;

  Plan(Device& device, const Problem& problem)
      : problem_(problem),
        grid_(choose_thread_grid(problem.m, problem.n, tile_rows, tile_columns<T>,
                                 cpu::thread_count())) {
    const Count height = round_up(ceil_div(problem.m, grid_.rows), tile_rows);
    const Count size = packed_b_size + std::min(height, block_rows) * packed_a_stride<T>;
    for (Count part = 0; part < grid_.size(); ++part) workspaces_.emplace_back(device, size);
  }

  void multiply_part(Count part, View<const T> a, View<const T> b, View<T> c) const {
    const cpu::Range own_rows =
        cpu::share_of(problem_.m, part / grid_.columns, grid_.rows, tile_rows);
    const cpu::Range own_columns =
        cpu::share_of(problem_.n, part % grid_.columns, grid_.columns, tile_columns<T>);
    if (own_columns.size() == 0) return;
    T* const packed_b = workspaces_[part].span().data();
    T* const packed_a = packed_b + packed_b_size;
    for_each_block(own_rows, block_rows, tile_rows, [&](cpu::Range rows) {
      for_each_block(
          {0, problem_.k}, block_depth<T>, cache_line / sizeof(T), [&](cpu::Range depth) {
            pack_a(a, problem_.transpose == Transpose::a, rows, depth, packed_a);
            for_each_block(own_columns, block_columns, tile_columns<T>, [&](cpu::Range columns) {
              pack_b(b, problem_.transpose == Transpose::b, depth, columns, packed_b);
              multiply_block(packed_a, packed_b, rows.size(), columns.size(), depth.size(),
                             c.from(rows.begin, columns.begin), depth.begin > 0);
            });
          });
    });
  }

  Problem problem_;
  ThreadGrid grid_;
  std::vector<Buffer<T>> workspaces_;  ///< each is first touched by the thread that uses it
};

}  // namespace shakedown::gemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
#include "core/cpu/simd.hpp"

namespace shakedown::gemm {
namespace {

const Provide<Gemm<float>> fp32{SHAKEDOWN_BEST_SIMD(Gemm<float>, Plan<float>::make)};
const Provide<Gemm<double>> fp64{SHAKEDOWN_BEST_SIMD(Gemm<double>, Plan<double>::make)};

}  // namespace
}  // namespace shakedown::gemm
#endif

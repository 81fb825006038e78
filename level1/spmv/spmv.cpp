#include "level1/spmv/spmv.hpp"

#include <algorithm>

#include "core/benchmark/case.hpp"
#include "core/io/matrix_market.hpp"
#include "level1/spmv/problem.hpp"
#include "level1/spmv/verify.hpp"

namespace shakedown::spmv {
namespace {

template <typename T>
void run_spmv(Case& test) {
  const Problem<T> problem =
      test.files().empty()
          ? generate_problem<T>(test.count("n"), test.count("row_length"), test.random("problem"))
          : problem_of<T>(read_matrix_market(test.files().front()));
  const Csr<T> a{.row_starts = test.upload("row_starts", problem.row_starts),
                 .columns = test.upload("columns", problem.columns),
                 .values = test.upload("values", problem.values),
                 .host_row_starts = problem.row_starts};
  const auto x = test.upload("x", problem.x);
  const auto y = test.output<T>("y", problem.rows());
  const auto multiply = test.kernel<CsrProduct<T>>(a);

  const Timing time = test.time([&](Stream& stream) { multiply(x, y, stream); });

  test.verify(y, [&](std::span<const T> found) { verify_product(problem, found); });
  const Count bytes = a.row_starts.size_bytes() + a.columns.size_bytes() + a.values.size_bytes() +
                      std::min(x.size_bytes(), a.values.size_bytes()) + y.size_bytes();
  test.report_flops(2 * static_cast<double>(a.values.size()), time);
  test.report_bandwidth(static_cast<double>(bytes), time);
}

Count rows_beyond_cache(const Model& model, const Params& params) {
  const Count row_bytes = params.count("row_length") * (element_bytes(params) + sizeof(Index));
  return ceil_div(model.bytes_beyond_cache(), row_bytes);
}

const Registration registration{{
    .name = "level1.spmv",
    .summary = "Sparse matrix times a vector",
    .parameters = {choice("format", "How the matrix is stored", {"csr"}),
                   precision({"fp64", "fp32"}),
                   choice("variant", "Whose kernel; native is ours", {"native"}),
                   count("n", "Rows and columns of the generated matrix",
                         {.tiny = 1 << 11,
                          .small = 1 << 18,
                          .medium = 1 << 21,
                          .large = 1 << 24,
                          .automatic = rows_beyond_cache,
                          .most = SparseMatrix::longest_side}),
                   count("row_length", "Entries in the average row of the generated matrix",
                         {.tiny = 16, .small = 16, .medium = 16, .large = 16, .most = 1 << 12})},
    .metrics = {flops_metric("2 x stored entries / time"),
                bandwidth_metric("(entries x (element size + 4) + (rows + 1) x 8 + (rows + "
                                 "min(columns, entries)) x element size) / time")},
    .input =
        Input{.help = "A real-valued matrix in Matrix Market format, plain or gzipped",
              .replaces = {"n", "row_length"},
              .recognises = looks_like_matrix_market,
              .check =
                  [](const std::vector<std::string>& paths) { read_matrix_market(paths.front()); }},
    .counts_transfers = true,
    .run = by_precision(run_spmv<float>, run_spmv<double>),
}};

}  // namespace
}  // namespace shakedown::spmv
